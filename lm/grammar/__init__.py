"""Grammars: JSGF, context-free rules or a list of phrases in; a word automaton and concepts out."""

from lm.grammar.grammar import Grammar

HESITATIONS = "um", "uh", "er", "ah", "hmm"  # In English speech, these may come anywhere in a sentence.

__all__ = ["HESITATIONS", "Grammar"]
