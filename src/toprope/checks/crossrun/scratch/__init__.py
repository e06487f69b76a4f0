"""The isolated copy of the work tree in which corners, audits and agents run."""
