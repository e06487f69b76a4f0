"""Reading command lines: what they run, and which of the repository's files define that."""
