"""Corpora in: a manifest, a folder of audio with transcripts, or a Kaldi data folder, each as a list of utterances."""

from asr.corpus.manifest import write_manifest
from asr.corpus.reading import read_corpus, read_inputs
from asr.corpus.records import Corpus, Utterance

__all__ = ["Corpus", "Utterance", "read_corpus", "read_inputs", "write_manifest"]
