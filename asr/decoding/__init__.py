"""From audio to words: speech -> scores -> search -> result, for dictation, grammars and turns."""
