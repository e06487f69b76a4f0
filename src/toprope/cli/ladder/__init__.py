"""The Verification Ladder's commands, with its flags, tables and exit codes."""
