"""Vote CSVs: a row an image, a column an expert, an optional truth column; empty abstains."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hwmwc.data.labels import label_name
from hwmwc.data.sheet import Sheet, read_sheet
from hwmwc.data.spelling import label_cells, label_key, protected, read_labels, unprotected
from hwmwc.files import atomic_write
from hwmwc.fusion import NO_CLASS

_TRUTH = re.compile(
    r"((ground ?)?truth|gt|gold|(y )?true|actual|expected|target)( label| class)?"
    r"|y test|labels?|class"
)
_SOURCE = re.compile(
    r"|unnamed \d+|(.* )?id|idx|index|no|number|row|source|file( ?name)?|path|image|sample|item"
)
_REMARK = re.compile(r"(note|comment|remark)s?|date|time(stamp)?|fold|split|seed|epoch")
_UNIT_OR_RATE = re.compile(
    r"(?i)\(.*\)|\[.*\]|[-:=]+|label|class|pred(iction)?|vote|str(ing)?|text|int|\d+[.,]\d+|.*%"
)
# With fewer rows, a column can look like something other than an expert by accident.
_ROWS_TO_JUDGE = 20
_MOST_STRAY_ROWS = 3


@dataclass(frozen=True)
class VoteTable:
    """`votes` `[rows, experts]` and `truth` `[rows]` index `classes`; -1 is an empty cell.

    `sources` names the rows if a column does. `ignored` are the columns that do not vote.
    """

    experts: list[str]
    classes: list[str]
    votes: NDArray[np.int64]
    truth: NDArray[np.int64] | None
    truth_column: str | None
    sources: list[str] | None
    ignored: list[str]

    def labelled(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The votes and truth of the rows whose truth is given."""
        if self.truth is None:
            raise ValueError("has no true labels; give them in a column headed truth")
        known = self.truth != NO_CLASS
        return self.votes[known], self.truth[known]


def heading_key(name: str) -> str:
    """What two spellings of a column's name have in common."""
    return " ".join(unprotected(name).casefold().replace("_", " ").split())


def _is(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.fullmatch(" ".join(re.findall(r"[^\W_]+", name.casefold()))))


def read_votes(
    path: Path,
    *,
    experts: Sequence[str] = (),
    truth: str | None = None,
    match_case: bool | None = None,
) -> VoteTable:
    """Read a vote CSV. `experts` and `truth` name those columns, in place of finding them."""
    named = {heading_key(name) for name in (*experts, truth or "truth")}
    sheet = read_sheet(path, lambda cell: heading_key(cell) in named)
    try:
        return _interpret(sheet, experts, truth, match_case)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _interpret(
    sheet: Sheet, experts: Sequence[str], truth: str | None, match_case: bool | None
) -> VoteTable:
    names = [unprotected(name) for name in sheet.names]
    keys = Counter(heading_key(name) for name in names if name)
    if repeated := [key for key, uses in keys.items() if uses > 1]:
        raise ValueError(
            f"two columns are headed {repeated[0]!r}; the table must start with a row that gives "
            "each expert its own name"
        )
    used = [at for at, name in enumerate(names) if name or sheet.cells[:, at].any()]
    voters = [_column(names, name) for name in dict.fromkeys(experts)]
    others = [at for at in used if at not in voters]
    truth_at = _column(names, truth) if truth else _find_truth(names, others)
    others = [at for at in others if at != truth_at]
    unique = _row_names(sheet)
    sources = [at for at in others if _is(_SOURCE, names[at]) or at in unique]
    if not experts:
        if unnamed := [at for at in others[1:] if not names[at]]:
            raise ValueError(f"column {unnamed[0] + 1} has no heading; name it or remove it")
        voters = [at for at in others if at not in sources and not _is(_REMARK, names[at])]
    if not voters:
        raise ValueError(f"has no column of votes, only {', '.join(map(repr, names))}")

    classes, labels = _number_labels(sheet, voters, truth_at, match_case)
    if not experts:
        _check_voters([names[at] for at in voters], labels, classes)
    _check_ends(sheet, labels, classes)
    labelled = truth_at is not None and labels[:, -1].max() != NO_CLASS
    source_cells = sheet.cells[:, sources[0]].tolist() if sources else None
    return VoteTable(
        experts=[names[at] for at in voters],
        classes=classes,
        votes=labels[:, : len(voters)],
        truth=labels[:, -1] if labelled else None,
        truth_column=None if truth_at is None else names[truth_at],
        sources=source_cells and [unprotected(sheet.texts[cell]) for cell in source_cells],
        ignored=[names[at] or "(unnamed)" for at in others if at not in voters],
    )


def _column(names: list[str], wanted: str) -> int:
    for at, name in enumerate(names):
        if heading_key(name) == heading_key(wanted):
            return at
    raise ValueError(f"has no column {wanted!r}, only {', '.join(map(repr, names))}")


def _find_truth(names: list[str], columns: list[int]) -> int | None:
    found = [at for at in columns if heading_key(names[at]) == "truth"]
    found = found or [at for at in columns if _is(_TRUTH, names[at])]
    if len(found) > 1:
        one, other = (names[at] for at in found[:2])
        raise ValueError(f"{one!r} and {other!r} could each be the truth; choose with --truth")
    return found[0] if found else None


def _row_names(sheet: Sheet) -> list[int]:
    """The columns that differ in every row, by values that the others seldom or never have."""
    head = sheet.cells[:1000]
    columns = [{label_key(sheet.texts[cell]) for cell in set(cells)} for cells in head.T.tolist()]
    holders = Counter(chain.from_iterable(columns))
    most_shared = len(head) // 2 if len(head) >= _ROWS_TO_JUDGE else 0
    return [
        at
        for at, values in enumerate(columns)
        if len(values) == len(head) > 4 and sum(holders[v] > 1 for v in values) <= most_shared
    ]


def _number_labels(
    sheet: Sheet, voters: list[int], truth_at: int | None, match_case: bool | None
) -> tuple[list[str], NDArray[np.int64]]:
    """The sorted classes, and the voters' columns then the truth's as indices into them."""
    cells = sheet.cells[:, voters if truth_at is None else [*voters, truth_at]]
    uses = [np.bincount(column) for column in cells.T]
    columns = [Counter({sheet.texts[i]: int(n[i]) for i in np.flatnonzero(n)}) for n in uses]
    truth = None if truth_at is None else columns.pop()
    labels = read_labels(columns, truth, match_case)
    classes = sorted({label for label in labels.values() if label is not None})
    numbers = {label: number for number, label in enumerate(classes)}
    by_cell = {cell: numbers[label] for cell, label in labels.items() if label is not None}
    return classes, np.array([by_cell.get(text, NO_CLASS) for text in sheet.texts])[cells]


def _check_voters(names: list[str], labels: NDArray, classes: list[str]) -> None:
    """Refuse a header that is really votes, and a column that is really something else."""
    numbered = names in ([str(n + first) for n in range(len(names))] for first in (0, 1))
    if labels.shape[1] == len(names) and set(names) <= set(classes) and not numbered:
        raise ValueError("starts with votes; add a first row that names the experts")
    if len(labels) < _ROWS_TO_JUDGE or labels.shape[1] < 2:
        return
    held = [np.bincount(column + 1, minlength=len(classes) + 1)[1:] > 0 for column in labels.T]
    shared = np.sum(held, axis=0) > 1
    for name, own in zip([*names, "the truth"], held, strict=False):
        if own.any() and not (own & shared).any():
            raise ValueError(
                f"no other column has any label of {name!r}, such as {classes[own.argmax()]!r}; "
                "spell its labels like the rest, or name the columns that vote with --expert"
            )


def _check_ends(sheet: Sheet, labels: NDArray, classes: list[str]) -> None:
    """Refuse a first or last row that is not votes: units, totals, or the header under a title."""
    rows = np.arange(len(labels))[:, None]
    holder, shared = np.zeros(len(classes) + 1, np.intp), np.zeros(len(classes) + 1, bool)
    holder[labels] = rows
    shared[labels[holder[labels] != rows]] = True
    shared[NO_CLASS] = False
    apart = ~shared[labels].any(axis=1) & (labels != NO_CLASS).any(axis=1)
    # Where classes are many and rows few, real rows stand apart too.
    if apart.sum() > min(_MOST_STRAY_ROWS, len(labels) // 5):
        return
    for at, place in ((0, "row under the header"), (-1, "last row")):
        own = [classes[label] for label in labels[at] if label != NO_CLASS]
        cells = [sheet.texts[cell].strip() for cell in sheet.cells[at] if cell]
        is_exact = any(f"'{label}" in cells for label in own)
        # Columns that agree on an ordinary label have met a rare class.
        is_odd = len(set(own)) == len(own) > 1 or any(map(_UNIT_OR_RATE.fullmatch, own))
        if apart[at] and is_odd and not is_exact:
            raise ValueError(
                f"the {place} ({', '.join(cells[:4])}) shares no label with any other; remove "
                "titles, units and totals, or if these are votes put an apostrophe before one"
            )


@contextmanager
def write_votes(
    path: Path, experts: Sequence[str], classes: Iterable[object], *, with_truth: bool = False
) -> Iterator[Callable[..., None]]:
    """Give `write(sources, votes, truth=None)`, to call once a batch. `votes` index `classes`,
    and `truth` holds labels. The file appears only if the block completes."""
    labels = [label_name(label) for label in classes]
    cell_for = label_cells(labels)
    cells = np.array([*map(cell_for.__getitem__, labels), ""], object)

    with atomic_write(path) as file:

        def write_rows(rows: Iterable[Iterable[str]]) -> None:
            text = io.StringIO()
            csv.writer(text).writerows(rows)
            file.write(text.getvalue().encode(errors="backslashreplace"))

        def write(
            sources: Iterable[object], votes: NDArray, truth: Iterable[object] | None = None
        ) -> None:
            columns = [[protected(str(source)) for source in sources], *cells[votes].T]
            if truth is not None:
                given = [label_name(label) for label in truth]
                known = label_cells([*labels, *given]) | cell_for
                columns.append([known[label] for label in given])
            write_rows(zip(*columns, strict=True))

        write_rows([["source", *map(protected, experts), *["truth"] * with_truth]])
        yield write
