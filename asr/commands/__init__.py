"""Recognition with a grammar: the usual search, with a prior that also allows for stumbles and for other speech."""
