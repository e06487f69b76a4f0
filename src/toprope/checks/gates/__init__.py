"""Running a gate in the work tree."""
