"""The long-running processes, and the checks on them."""
