"""Setting agents up, and checking the set-up."""
