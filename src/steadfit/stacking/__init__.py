"""Members, their out-of-fold scores, and the stack that weighs them under a label model."""
