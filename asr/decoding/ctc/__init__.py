"""Decoding CTC scores, ours or anyone's, with the one search."""
