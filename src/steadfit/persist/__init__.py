"""The model file: stable tags, explicit state, and migrations."""
