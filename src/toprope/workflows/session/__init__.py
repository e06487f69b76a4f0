"""An agent's session, as its hooks see it."""
