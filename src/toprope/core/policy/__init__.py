"""The policy: its keys, and which version of it is in force."""
