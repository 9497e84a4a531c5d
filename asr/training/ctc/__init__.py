"""Training a CTC recogniser of letters, with no lexicon and no GMM. `layers` and `fitting` need PyTorch."""
