"""The policy: its keys, how its file is read, and which version of it rules."""
