"""Rows that would vouch for each other: copies, near copies, repeated items and neighbours in time."""
