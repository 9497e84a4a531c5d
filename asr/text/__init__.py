"""Text normalisation: written tokens, their spoken forms, and spoken numbers as digits."""
