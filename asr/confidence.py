def choose_words(l): pass
