"""Training the small networks that detect and clean speech. It needs PyTorch, from the `networks` extra."""
