"""From an intake entry's bytes to a message. Nothing here needs stored data."""
