"""The rules that `decide` lists. None does I/O."""
