"""Class labels: text, integers, booleans or floats, all of one type in a model."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Label = str | int | bool | float
_TYPE_NAMES = {str: "text", int: "integers", bool: "booleans", float: "floats"}


def plain_label(value: Any) -> Label:
    """`value` as the Python value that a model file stores."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if type(value) not in _TYPE_NAMES or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError(f"a label must be text, a boolean or a finite number, not {value!r}")
    return value


def check_one_type(labels: Sequence[Label]) -> None:
    if len(types := {type(label) for label in labels}) > 1:
        names = " and ".join(sorted(_TYPE_NAMES[kind] for kind in types))
        raise ValueError(f"labels must all be of one type, and these mix {names}")


def encode_labels(labels: ArrayLike, count: int) -> tuple[list[Label], NDArray[np.intp]]:
    """The distinct labels of `count` images, sorted, and each image's index into them."""
    array = np.asarray(labels)
    if array.shape != (count,):
        raise ValueError(
            f"{count} images need {count} labels, one each, not an array of shape {array.shape}"
        )
    if array.dtype == object:
        array = np.array([plain_label(label) for label in array], object)
        check_one_type(array.tolist())
    distinct, indices = np.unique(array, return_inverse=True)
    return [plain_label(label) for label in distinct], indices


def in_type_of(example: Label, label: Label) -> Label:
    """`label` in the type of `example`, so that a folder called 7 names the class 7."""
    kind = type(example)
    if kind is str or type(label) is kind:
        return kind(label)
    with suppress(ValueError):
        # bool("False") would be True.
        converted = label in ("True", 1) if kind is bool else plain_label(kind(label))
        if converted == label or str(converted) == label:
            return converted
    raise ValueError(f"this model's labels are {_TYPE_NAMES[kind]}, and {label!r} is not one")
