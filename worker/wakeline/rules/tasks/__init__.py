"""What messages and time do to tasks."""
