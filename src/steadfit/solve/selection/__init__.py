"""What is chosen on held-out rows: the strength of a penalty, and the temperature of probabilities."""
