"""The compact file form of an n-gram model. docs/formats.md gives the layout, which is a released format."""

import contextlib
import functools
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.lib.npyio import NpzFile

from lm.arrays import offsets
from lm.errors import InputError
from lm.files import PathLike, replacing
from lm.jit import int64, kernel
from lm.text import END, START, find_marker
from lm.trie import MAX_ORDER, Level

VERSION = 1

Unpacked = tuple[tuple[str, ...], tuple[Level, ...]]  # words and levels

_CODE_TYPES = {8: np.uint8, 16: np.uint16}
_MAX_NGRAMS = 2**31 - 1
_MAX_SPELLING_BYTES = 1 << 28
_LLOYD_ITERATIONS = 20


def is_binary(path: PathLike) -> bool:
    """Whether a file begins as the binary form does, like any zip archive."""
    try:
        with Path(path).open("rb") as stream:
            return stream.read(4) == b"PK\x03\x04"
    except OSError:
        return False


def write_binary(path: PathLike, words: Sequence[str], levels: Sequence[Level], bits: int | None) -> None:
    if bits is not None and bits not in _CODE_TYPES:
        raise InputError(f"weights cannot be saved in {bits} bits; choose 8 or 16")
    arrays = {
        "version": np.array([VERSION], "<i8"),
        "sizes": np.array([len(level.word) for level in levels], "<i8"),
        "words": np.frombuffer(zlib.compress("\n".join(words).encode(), 9), np.uint8),
    }
    for n, level in enumerate(levels, start=1):
        if n > 1:
            arrays[f"successors_{n}"] = _to_varints(np.diff(level.first))
            arrays[f"gaps_{n}"] = _to_varints(_gaps(level))
        arrays |= _pack_weights(f"log_prob_{n}", level.log_prob, bits)
        if n < len(levels):
            arrays |= _pack_weights(f"backoff_{n}", level.backoff, bits)
    with replacing(path) as temporary, temporary.open("wb") as stream:
        np.savez(stream, **arrays)  # type: ignore[arg-type]


def read_binary(path: PathLike) -> Callable[[], Unpacked]:
    """Read a file. Returns the function that decodes it, checking all that the kernels take on trust."""
    with _naming_faults(path), Path(path).open("rb") as stream, NpzFile(stream, allow_pickle=False) as archive:
        members = archive.zip.infolist()  # type: ignore[union-attr]
        _require(all(member.compress_type == zipfile.ZIP_STORED for member in members), "it is compressed")
        (version,) = _array(archive, "version", "<i8")
        if version != VERSION:
            raise InputError(f"{path}: has format version {version}, not {VERSION}; upgrade nicebeach to open it")
        return functools.partial(_unpack, path, dict(archive))


@contextlib.contextmanager
def _naming_faults(path: PathLike) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path and the file") from None
    except Exception as error:  # zipfile, zlib and numpy's header parser raise a dozen unrelated types between them.
        reason = " ".join(str(error).split())[:80]
        raise InputError(f"{path}: is damaged or not a language model ({reason}); copy or save it again") from None


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _array(archive: Mapping[str, np.ndarray], name: str, *dtypes: str) -> np.ndarray:
    _require(name in archive, f"{name} is missing")
    array = archive[name]
    _require(array.ndim == 1 and array.dtype in dtypes, f"{name} has the wrong type")
    return array


def _unpack(path: PathLike, archive: Mapping[str, np.ndarray]) -> Unpacked:
    with _naming_faults(path):
        return _unpack_levels(archive)


def _unpack_levels(archive: Mapping[str, np.ndarray]) -> Unpacked:
    sizes = _array(archive, "sizes", "<i8").tolist()
    _require(1 <= len(sizes) <= MAX_ORDER and min(sizes) >= 0 and sum(sizes) <= _MAX_NGRAMS, "impossible sizes")
    words = _unpack_words(_array(archive, "words", "u1").tobytes(), sizes[0])
    start_word, _ = find_marker(words, START), find_marker(words, END)
    # The weights come first: they prove that the file is as large as `sizes` claims, before that is allocated.
    for n, size in enumerate(sizes, start=1):
        _stored_weights(archive, f"log_prob_{n}", size)
    # All the orders share one array, as in the automaton, which then needs no copy.
    all_words, log_probs = (np.split(np.empty(sum(sizes), kind), np.cumsum(sizes[:-1])) for kind in ("i4", "f4"))
    levels: list[Level] = []
    for n, (size, word, log_prob) in enumerate(zip(sizes, all_words, log_probs, strict=True), start=1):
        backoff = np.empty(size if n < len(sizes) else 0, np.float32)
        _unpack_weights(archive, f"log_prob_{n}", log_prob)
        if n < len(sizes):
            _unpack_weights(archive, f"backoff_{n}", backoff)
        _require(log_prob.max(initial=0) < np.inf and np.isfinite(backoff).all(), f"a {n}-gram's weight is no number")
        if n == 1:
            first, word[:] = offsets([size]), np.arange(size)
        else:
            first = np.empty(sizes[n - 2] + 1, np.int32)
            successors, gaps = _array(archive, f"successors_{n}", "u1"), _array(archive, f"gaps_{n}", "u1")
            _require(_decode_level(successors, gaps, len(words), first, word), f"the {n}-grams do not add up")
        log_prob[word == start_word] = -np.inf
        levels.append(Level(first, word, log_prob, backoff))
    return words, tuple(levels)


def _unpack_words(compressed: bytes, size: int) -> tuple[str, ...]:
    inflater = zlib.decompressobj()
    data = inflater.decompress(compressed, _MAX_SPELLING_BYTES)
    _require(inflater.eof and data.count(b"\n") + 1 == size, "the word list has the wrong length")
    words = tuple(data.decode().split("\n"))
    has_space = any(space in data for space in b" \t\r\v\f")
    _require(not has_space and len({"", *words}) == size + 1, "a word is empty, repeated or holds a space")
    return words


def _gaps(level: Level) -> np.ndarray:
    """The number of word ids skipped before each n-gram's last word, counting afresh in each context."""
    gaps = np.diff(level.word, prepend=np.int32(0)) - 1
    starts = level.first[level.first < len(level.word)]
    gaps[starts] = level.word[starts]
    return gaps


def _to_varints(values: np.ndarray) -> np.ndarray:
    """Seven bits a byte, lowest first, with the top bit set on all but a number's last byte (LEB128)."""
    width = max(1, -(-int(values.max(initial=0)).bit_length() // 7))
    groups, is_used = np.empty((len(values), width), np.uint8), np.ones((len(values), width), bool)
    for place in range(width):
        rest = values >> (7 * place)
        groups[:, place] = (rest & 127) | (rest > 127) << 7
        if place:
            is_used[:, place] = rest > 0
    return groups[is_used]


@kernel
def _read_varint(data: np.ndarray, position: int) -> tuple[int, int]:
    """A number and the position after it. A broken one is too large for any use, which the caller then rejects."""
    value = 0
    for shift in range(0, 35, 7):
        if position >= len(data):
            break
        byte = int64(data[position])
        value |= (byte & 127) << shift
        position += 1
        if byte < 128:
            return value, position
    return 1 << 40, position


@kernel
def _decode_level(
    successors: np.ndarray, gaps: np.ndarray, word_count: int, first: np.ndarray, word: np.ndarray
) -> bool:
    """Fill in `first` and `word`. Returns whether the bytes described exactly such a level."""
    in_successors = in_gaps = filled = first[0] = 0
    for context in range(1, len(first)):
        size, in_successors = _read_varint(successors, in_successors)
        if size > len(word) - filled:
            return False
        previous = -1
        for i in range(filled, filled + size):
            gap, in_gaps = _read_varint(gaps, in_gaps)
            previous += gap + 1
            if previous >= word_count:
                return False
            word[i] = previous
        filled += size
        first[context] = filled
    return filled == len(word) and in_successors == len(successors) and in_gaps == len(gaps)


def _pack_weights(name: str, weights: np.ndarray, bits: int | None) -> dict[str, np.ndarray]:
    if bits is None:
        return {name: weights}
    codebook = _codebook(weights, 2**bits)
    codes = _nearest(codebook, weights).astype(_CODE_TYPES[bits])
    return {name: codes, f"{name}_codebook": codebook}


def _stored_weights(archive: Mapping[str, np.ndarray], name: str, size: int) -> np.ndarray:
    stored = _array(archive, name, "<f4", "u1", "<u2")
    _require(len(stored) == size, f"{name} has the wrong length")
    return stored


def _unpack_weights(archive: Mapping[str, np.ndarray], name: str, weights: np.ndarray) -> None:
    stored = _stored_weights(archive, name, len(weights))
    if stored.dtype.kind == "f":
        weights[:] = stored
        return
    codebook = _array(archive, f"{name}_codebook", "<f4")
    _require(stored.max(initial=0) < len(codebook), f"{name} has a code outside its codebook")
    _look_up(codebook, stored, weights)


@kernel
def _look_up(codebook: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> None:
    """`codebook[codes]`, without numpy's 64-bit copy of the codes."""
    for i in range(len(codes)):
        weights[i] = codebook[codes[i]]


def _nearest(codebook: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.searchsorted((codebook[:-1].astype(np.float64) + codebook[1:]) / 2, weights)


def _codebook(weights: np.ndarray, size: int) -> np.ndarray:
    """Sorted values to round to, by Lloyd's algorithm. Zero and minus infinity stay exact."""
    exact = np.array([-np.inf, 0], np.float32)
    values, counts = np.unique(weights[np.isfinite(weights) & (weights != 0)], return_counts=True)
    room = size - len(exact)
    if len(values) <= room:
        return np.union1d(exact, values)
    # Half start evenly spaced, since the few likeliest n-grams are those most used and must not be rounded far.
    ranks = np.linspace(0, len(values) - 1, room // 2).astype(int)
    centres = np.union1d(values[ranks], np.linspace(values[0], values[-1], room // 2)).astype(np.float64)
    counts_below, sums_below = np.append(0, np.cumsum(counts)), np.append(0, np.cumsum(counts * values))
    for _ in range(_LLOYD_ITERATIONS):
        borders = ((centres[:-1] + centres[1:]) / 2).astype(np.float32)
        edges = np.concatenate([[0], np.searchsorted(values, borders), [len(values)]])
        members = np.diff(counts_below[edges])
        np.divide(np.diff(sums_below[edges]), members, out=centres, where=members > 0)
    return np.union1d(exact, centres.astype(np.float32))
