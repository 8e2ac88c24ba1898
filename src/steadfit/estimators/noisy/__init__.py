"""The robust models without scikit-learn, whose import would take half of a small command's time."""
