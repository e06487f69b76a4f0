"""Ways in. Each parses, calls one workflow and renders."""
