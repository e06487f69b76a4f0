"""Incremental gates: a test's pass carries over while nothing that it needed has changed."""
