"""A model's review."""
