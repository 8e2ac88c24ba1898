"""Sets of tags as labels: their task, their label model, and what is found with them."""
