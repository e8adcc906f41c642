"""What the worker sends out: pings, alerts, receipts and dead letters."""
