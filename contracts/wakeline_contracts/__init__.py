"""What is said on the wire: addresses, states, transitions, envelopes, pings and receipts."""
