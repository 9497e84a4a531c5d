"""Training the network of d-vectors. `layers` and `fitting` need PyTorch."""
