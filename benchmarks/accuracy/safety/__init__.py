"""The parts of the safety trial: projects, faults, and the tools that look for them."""
