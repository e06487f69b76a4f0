"""State, policy, records, the ledger, and the verdict that follows from them."""
