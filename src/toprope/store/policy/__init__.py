"""Loading the policy, and comparing it between the base and the work tree."""
