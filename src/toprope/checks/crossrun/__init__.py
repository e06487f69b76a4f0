"""The cross-run: old and new tests against old and new source."""
