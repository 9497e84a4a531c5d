"""Word lattices: the alternatives that a search kept, and what can be learnt from them."""
