"""Records, the policy, and the rules that turn them into a verdict. Nothing here does I/O."""
