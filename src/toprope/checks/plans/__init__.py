"""Plans, runbooks and their verifiers."""
