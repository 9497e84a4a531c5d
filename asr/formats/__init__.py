"""Results as text in the formats that other tools read."""
