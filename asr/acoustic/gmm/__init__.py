"""The GMM-HMM: Gaussian mixtures, their estimation, their adaptation to a speaker, and their scorer."""
