"""Ways to find Newton's step, and how far to follow it."""
