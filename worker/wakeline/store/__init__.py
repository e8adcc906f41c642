"""Where it all lives: the only code that knows a key name or a Redis command. docs/storage.md lists the keys."""
