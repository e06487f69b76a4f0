"""CI runs as evidence."""
