"""Checks beside the corners: the settings of linters, and coverage."""
