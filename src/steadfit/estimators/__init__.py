"""The scikit-learn API and the model file."""
