"""The review page: a server on loopback, and the files that it serves."""
