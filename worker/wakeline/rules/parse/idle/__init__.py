"""The idle filter."""
