"""Step verifiers. Each declares its evidence once, as a typed model, and looks for itself."""
