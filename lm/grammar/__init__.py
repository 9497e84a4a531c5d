"""Grammars: JSGF, context-free rules or a list of phrases in; a word automaton and concepts out."""

from lm.grammar.grammar import Grammar

__all__ = ["Grammar"]
