"""The methods, each a generator of iterates, and the choice among them."""
