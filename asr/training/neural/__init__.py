"""Training the hybrid's network from a GMM's alignments. `layers`, `optimiser` and `fitting` need PyTorch."""
