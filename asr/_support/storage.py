"""Records of arrays to and from .npz files. Loading runs no code: only the record's own fields are looked up."""

import dataclasses
import functools
import itertools
import types
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from asr._support.arrays import require
from lm.errors import InputError

Record = TypeVar("Record")

_STORED_TYPES = (np.bool_, np.uint8, np.int32, np.float32)


def write_record(record: object, path: Path, *, compress: bool = False, half: bool = False) -> None:
    """Write a dataclass or named tuple of arrays, numbers, strings, tuples of words, None, or such records or lists.

    `half` rounds large matrices to 16-bit floats.
    """
    arrays = dict(_flatten(record, ""))
    for name, array in arrays.items():
        if half and array.dtype == np.float32 and array.ndim == 2 and array.size > 10_000:
            arrays[name] = array.astype(np.float16)
    with path.open("wb") as stream:
        (np.savez_compressed if compress else np.savez)(stream, **arrays)  # type: ignore[arg-type]


def read_record(kind: type[Record], path: Path) -> Record:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return _build(kind, "", dict(arrays))  # Reading every member checks its name and its checksum.
    except InputError as error:
        fault = str(error)
    except Exception as error:  # zipfile, zlib and numpy's header parser raise a dozen unrelated types between them.
        fault = getattr(error, "strerror", None) or "it is damaged or is another kind of file"
    raise InputError(f"{path}: cannot be loaded ({fault}); copy or train the model again")


def _flatten(value: Any, name: str) -> Iterator[tuple[str, np.ndarray]]:
    if _is_record(type(value)):
        for field in typing.get_type_hints(type(value)):
            yield from _flatten(getattr(value, field), f"{name}.{field}".lstrip("."))
    elif isinstance(value, list):
        for number, item in enumerate(value):
            yield from _flatten(item, f"{name}.{number}")
    elif isinstance(value, str):
        yield from _flatten((value,), name)
    elif isinstance(value, tuple):
        # No bytes would do for one empty string, so a tuple of none has another shape.
        yield name, np.frombuffer("\n".join(value).encode(), np.uint8) if value else np.zeros((0, 0), np.uint8)
    elif value is not None:
        array = np.asarray(value)
        yield name, array.astype({"f": np.float32, "i": np.int32}.get(array.dtype.kind, array.dtype))


def _build(kind: Any, name: str, arrays: Mapping[str, np.ndarray]) -> Any:
    if isinstance(kind, types.UnionType):
        return _build(typing.get_args(kind)[0], name, arrays) if _holds(arrays, name) else None
    if typing.get_origin(kind) is list:
        names = itertools.takewhile(functools.partial(_holds, arrays), (f"{name}.{n}" for n in itertools.count()))
        return [_build(typing.get_args(kind)[0], item, arrays) for item in names]
    if _is_record(kind):
        fields = {field: (hint, f"{name}.{field}".lstrip(".")) for field, hint in typing.get_type_hints(kind).items()}
        # A string that is missing takes its default, as a front end's kind does in model format 1.
        return kind(
            **{
                field: _build(hint, key, arrays)
                for field, (hint, key) in fields.items()
                if hint is not str or key in arrays
            }
        )
    array = arrays[name]
    array = array.astype(np.float32) if array.dtype == np.float16 else array
    require(array.dtype in _STORED_TYPES and not np.isnan(array).any(), f"{name} holds the wrong kind of numbers")
    if kind is str:
        return array.tobytes().decode()
    if typing.get_origin(kind) is tuple:
        return () if array.shape == (0, 0) else tuple(array.tobytes().decode().split("\n"))
    return np.ascontiguousarray(array) if kind is np.ndarray else kind(array.item())


def _holds(arrays: Mapping[str, np.ndarray], name: str) -> bool:
    return any(key == name or key.startswith(f"{name}.") for key in arrays)


def _is_record(kind: Any) -> bool:
    return dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")
