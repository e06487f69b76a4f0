"""What is read from and kept on disk: the ledger, the snapshot, the base and the policy."""
