"""Keeping a process from changing the user's files."""
