"""The review file, and the answers that come back in it."""
