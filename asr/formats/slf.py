"""Lattices in HTK's Standard Lattice Format."""

import re

from asr.lattice.graph import NO_WORD, Lattice


def slf(name: str, lattice: Lattice) -> str:
    """Scores are natural logarithms and `a` is already scaled, so a path's score is the sum of `a` and `l`."""
    lines = ["VERSION=1.0", f"UTTERANCE={_escaped(name)}", "lmscale=1.0 wdpenalty=0.0"]
    lines.append(f"N={len(lattice.times)} L={len(lattice.arcs)}")
    lines += [f"I={node} t={time:.2f}" for node, time in enumerate(lattice.times.tolist())]
    for number, (source, target, word, acoustic, lm) in enumerate(lattice.arcs.tolist()):
        spelling = "!NULL" if word == NO_WORD else _escaped(lattice.words[word])
        lines.append(f"J={number} S={source} E={target} W={spelling} a={acoustic:.3f} l={lm:.3f}")
    return "\n".join(lines)


def _escaped(text: str) -> str:
    """HTK ends a string at white space, and takes a leading quote as the start of a quoted one."""
    text = re.sub(r"""\\|^['"]""", r"\\\g<0>", text)
    return re.sub(r"\s", lambda space: "".join(f"\\{byte:03o}" for byte in space[0].encode()), text)
