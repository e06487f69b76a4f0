"""Reading a GitHub Actions run as evidence."""
