"""Ruby, with the examples of RSpec."""
