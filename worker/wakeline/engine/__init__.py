"""The loop: read a batch, decide, commit."""
