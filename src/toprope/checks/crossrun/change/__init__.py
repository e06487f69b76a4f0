"""What the change is: its files, their roles, and which tests it may have affected."""
