"""A review by a model, and running the tests that it offers."""
