"""The check on a pull request: all runs again, under the target's policy, on an empty ledger."""
