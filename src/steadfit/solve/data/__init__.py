"""The rows of a problem, wherever they are, and the passes over them."""
