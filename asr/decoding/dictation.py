"""The job of dictation: an n-gram, and from each lattice the words with the fewest expected errors."""

import functools

import numpy as np

from asr.acoustic.vocabulary import Vocabulary
from asr.decoding.confidence import GMM_WEIGHTS, choose_words
from asr.decoding.hits import HitFinder
from asr.decoding.job import Finished, Job, Prior
from asr.lattice.mbr import confusion_network
from asr.lattice.rescoring import rescore
from asr.model import Model
from asr.results import Transcript
from asr.search.lattices import lattice_of
from asr.search.settings import SearchSettings
from lm.model import NgramModel


def dictation_job(
    model: Model, settings: SearchSettings, rescoring: NgramModel | None = None, finder: HitFinder | None = None
) -> Job:
    """`rescoring` is a larger language model, for the lattices. With a `finder`, transcripts have its hits."""
    weights = model.hybrid.tuning.confidence if model.hybrid and settings.scorer == "hybrid" else GMM_WEIGHTS
    result = functools.partial(
        transcript_of, vocabulary=model.vocabulary, rescoring=rescoring, weights=weights, finder=finder
    )
    return Job(Prior.of(model.lm, model.vocabulary), result, finder)


def transcript_of(
    finished: Finished,
    *,
    vocabulary: Vocabulary,
    rescoring: NgramModel | None,
    weights: np.ndarray,
    finder: HitFinder | None = None,
) -> Transcript:
    """Lattice, confusion network, and words with confidences by these `weights`."""
    beam = finished.search.settings.lattice_beam
    lattice = lattice_of(finished.search, vocabulary).between(finished.start, finished.end)
    if rescoring is not None:
        lattice = rescore(lattice, rescoring)
    lattice = lattice.with_own_words()
    network = confusion_network(lattice, beam)
    hits = tuple(finder.hits(network)) if finder else ()
    return Transcript(tuple(choose_words(network, weights)), (lattice,), beam, networks=(network,), hits=hits)
