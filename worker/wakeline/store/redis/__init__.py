"""Talking to Redis, whatever is stored there."""
