"""Pure functions from the matrix and the change to findings. They run nothing."""
