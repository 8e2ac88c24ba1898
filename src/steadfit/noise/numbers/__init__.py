"""Numbers as labels: their task, their label models, and what is found with them."""
