"""What GitHub or GitLab says about a pull request: which commits it is, and who approved it."""
