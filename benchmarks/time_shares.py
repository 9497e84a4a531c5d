"""Where decoding's time goes.

python benchmarks/time_shares.py MANIFEST [--model DIR] [--preset NAME] [--scorer NAME]
"""

import argparse
import collections
import time

import soundfile

import asr
from asr.acoustic.gmm import scorer as gmm_scorer
from asr.acoustic.gmm.mixtures import Mixtures
from asr.acoustic.hybrid.network import ForwardPass
from asr.activity.detection import Detection
from asr.corpus import read_corpus
from asr.decoding import decoder, dictation
from asr.features.framing import Analyser
from asr.features.front_end import FrontEnd
from asr.search import beam, tokens

PARTS = {
    "features": [(Analyser, "push"), (FrontEnd, "to_cepstra"), (FrontEnd, "features")],
    "audio": [(soundfile.SoundFile, "_cdata_io")],
    "speech detection": [(Detection, "_probabilities")],
    "scoring": [(Mixtures, "log_likelihoods"), (ForwardPass, "push")],
    "acoustic look-ahead": [(beam, "look_ahead")],
    "search": [(tokens, "advance")],
    "lattices": [(decoder, "lattice_of"), (decoder, "word_graph"), (dictation, "transcript_of")],
    "adaptation": [(decoder, "expand"), (decoder, "forward_backward"), (gmm_scorer, "fit_transform")],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("--model")
    parser.add_argument("--preset", default="default")
    parser.add_argument("--scorer")
    arguments = parser.parse_args()
    utterances, spent = read_corpus(arguments.manifest).utterances, collections.Counter()

    def timed(part, function):
        def run(*positional, **named):
            spent[part] -= time.thread_time()
            result = function(*positional, **named)
            spent[part] += time.thread_time()
            return result

        return run

    for part, places in PARTS.items():
        for owner, name in places:
            setattr(owner, name, timed(part, getattr(owner, name)))
    ready = asr.Recognizer(arguments.model, preset=arguments.preset, scorer=arguments.scorer)
    list(ready.transcribe_all(utterances[:1]))
    spent.clear()
    started = time.process_time()
    collections.deque(ready.transcribe_all(utterances, jobs=1), maxlen=0)
    total = time.process_time() - started
    for part, seconds in [*spent.items(), ("the rest", total - spent.total()), ("all", total)]:
        print(f"{part:<20}{seconds:6.2f} CPU s {100 * seconds / total:4.0f}%")


if __name__ == "__main__":
    main()
