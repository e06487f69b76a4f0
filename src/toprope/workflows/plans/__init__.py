"""Declaring plans, starting runbooks, and verifying their steps."""
