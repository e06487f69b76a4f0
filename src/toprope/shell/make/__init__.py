"""Reading makefiles without running make."""
