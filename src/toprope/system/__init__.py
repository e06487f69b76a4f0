"""Git, processes and files: the only layer that starts a process."""
