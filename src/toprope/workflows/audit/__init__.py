"""The cross-run of each commit in a range against its parent, outside the work tree."""
