"""Labels are known by name: the integer 7 in an array is the folder "7"."""

import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from hwmwc.fusion import NO_CLASS


def label_name(label: object) -> str:
    """A label as text, spelt one way: macOS stores an accent apart from its letter."""
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return unicodedata.normalize("NFC", str(label))


def checked_labels(labels: NDArray, source: object) -> NDArray:
    """Stored labels as text, integers or booleans."""
    kind = labels.dtype.kind
    if kind == "S":
        labels = np.strings.decode(labels, "utf-8", "backslashreplace")
    if kind in "SU":
        return np.array([label_name(label) for label in labels.tolist()])
    if kind == "f" and (np.abs(labels) < 2**53).all() and (labels % 1 == 0).all():
        return labels.astype(np.int64)
    if kind not in "iub":
        raise ValueError(f"{source}: labels must be text or whole numbers, not {labels.dtype}")
    return labels


def match_labels(labels: NDArray, classes: NDArray) -> NDArray[np.int64]:
    """Each label's index in `classes`, or -1 if it is not there."""
    indices = {label_name(known): index for index, known in enumerate(classes.tolist())}
    distinct, which = np.unique(labels, return_inverse=True)
    return np.array([indices.get(label_name(x), NO_CLASS) for x in distinct.tolist()])[which]


def own_spellings(labels: Iterable[object], classes: NDArray) -> list[str]:
    """Labels as text, those among `classes` spelt as they are there."""
    spellings = {label_name(known): str(known) for known in classes.tolist()}
    return [spellings.get(name, name) for name in map(label_name, labels)]
