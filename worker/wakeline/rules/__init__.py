"""What it all means: inputs, stored records and a time give a ledger of effects. No I/O, no clock, no Redis."""
