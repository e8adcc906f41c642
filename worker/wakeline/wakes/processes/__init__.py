"""A command's processes, kept from running on without their host or their lease."""
