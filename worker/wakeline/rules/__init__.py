"""What it all means. Parsed entries and a snapshot go in, and a decision comes out: no I/O, no clock, no Redis."""
