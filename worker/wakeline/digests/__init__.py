"""An agent's pending pings, chosen and written out for a model or a person."""
