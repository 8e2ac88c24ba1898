"""Texts and images as the vectors of pretrained encoders. Only `networks` imports PyTorch."""
