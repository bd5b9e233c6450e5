"""Labels in the cells of a CSV file: which spellings mean one class, and how to write them safely.

As in a spreadsheet, a leading apostrophe means that the rest of a cell is exact text.
"""

import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

_FORMULA_STARTS = tuple("=+-@'")
_MISSING = {"na", "n/a", "#n/a", "<na>", "nan", "null"}
# These may be abstentions or classes, as -1 is among two classes. Only the truth can tell.
_PERHAPS_MISSING = {"-1", "-", "\N{EN DASH}", "\N{EM DASH}", "?", "none"}
# Class numbers are often saved as floats. Three zeros are left alone: they may be thousands.
_FLOAT = re.compile(r"-?\d+[.,](0{1,2}|0{4,}|\d+[eE]\+\d\d?)")


def protected(text: str) -> str:
    """`text` as a cell that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) or text != text.strip() else text


def unprotected(cell: str) -> str:
    return cell[1:] if cell.startswith("'") else cell.strip()


def label_cells(labels: Iterable[str]) -> dict[str, str]:
    """A cell for each label that reads back as that label and as no other."""
    labels = set(labels)
    rivals = Counter(label_key(label) for label in labels)

    def is_fragile(label: str) -> bool:
        key = label_key(label)
        return rivals[key] > 1 or key in _MISSING | _PERHAPS_MISSING or _tidy(label) != label

    return {label: f"'{label}" if is_fragile(label) else protected(label) for label in labels}


def _tidy(cell: str) -> str:
    spaced = " ".join(unicodedata.normalize("NFC", cell).split())
    if _FLOAT.fullmatch(spaced) and (number := Decimal(spaced.replace(",", "."))) == int(number):
        return str(int(number))
    return spaced


def label_key(cell: str) -> str:
    """What the spellings of one label have in common."""
    key = unicodedata.normalize("NFKC", _tidy(cell)).casefold().removesuffix(".")
    return (key.lstrip("0") or "0") if key.isdecimal() else key


def read_labels(
    columns: Sequence[Counter[str]], truth: Counter[str] | None, match_case: bool | None
) -> dict[str, str | None]:
    """The label that each cell stands for, or None if it is blank, from each column's cells.

    Spellings with one `label_key` are one class. Unless `match_case` says otherwise, single
    letters and numbers that one column spells both ways stay apart.
    """
    columns = [truth or Counter(), *columns]
    in_truth = {label_key(cell) for cell in columns[0]}
    blanks = _MISSING | (_PERHAPS_MISSING - in_truth if truth else set())
    labels: dict[str, str | None] = {}
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    mixed: dict[str, list[str]] = {}
    for column in columns:
        here = defaultdict(set)
        for cell, uses in column.items():
            key, tidy = label_key(cell), _tidy(cell)
            if cell.startswith("'"):
                labels[cell] = cell[1:] or None
            elif not tidy or key in blanks:
                labels[cell] = None
            else:
                labels[cell] = tidy
                spellings[key][tidy] += uses
                here[key].add(unicodedata.normalize("NFKC", tidy))
        mixed |= {key: sorted(found) for key, found in here.items() if len(found) > 1}

    apart = {key for key in mixed if len(key) == 1 or key.isdecimal()}
    if match_case is not None:
        apart = set(spellings) if match_case else set()
    elif mixed:
        key, (one, other, *_) = next(iter(mixed.items()))
        verdict = "two classes; --ignore-case joins" if key in apart else "one; --match-case parts"
        warnings.warn(f"{one!r} and {other!r} are read as {verdict} them", stacklevel=2)
    if marks := sorted(cell for cell, label in labels.items() if label is None and _tidy(cell)):
        warnings.warn(
            f"{', '.join(marks)} read as empty; put an apostrophe before a class of that name",
            stacklevel=2,
        )
    for cell, label in labels.items():
        if label and not cell.startswith("'") and label_key(label) not in apart:
            labels[cell] = spellings[label_key(label)].most_common(1)[0][0]
    return labels
