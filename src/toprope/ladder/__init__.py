"""The Verification Ladder's commands and record formats."""
