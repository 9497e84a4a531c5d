"""Speech activity detection: a probability for each frame, and the decisions made from it."""
