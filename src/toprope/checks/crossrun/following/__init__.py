"""Edits of tests that only follow the source, and so need no decision."""
