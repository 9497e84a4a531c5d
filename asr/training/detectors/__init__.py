"""Training the speech detectors. It needs PyTorch, from the `networks` extra."""
