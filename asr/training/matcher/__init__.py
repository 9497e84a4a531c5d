"""Training what search by example adds to the English model: a projection of its features, and a classifier."""
