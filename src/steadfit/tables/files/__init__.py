"""Reading and writing the files in which people keep tables."""
