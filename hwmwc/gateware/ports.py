"""The payloads of the core's streams."""

from amaranth.lib import data, enum

from hwmwc.design import Design
from hwmwc.layout import Layout


class TableOp(enum.Enum, shape=2):  # type: ignore[call-arg]
    READ = 0
    WRITE = 1
    FORGET = 2


def frame_tag(design: Design) -> data.StructLayout:
    """What to do with a frame: score it, or with `learn` count it into class `slot`.

    A `damaged` frame is never learnt, and its scores come out marked `damaged`.
    """
    return data.StructLayout({"learn": 1, "slot": range(design.capacity), "damaged": 1})


def pixel_beat(layout: Layout) -> data.StructLayout:
    """Pixels in raster order, running on across rows. `tag` is read on a frame's last beat."""
    pixels = data.ArrayLayout(layout.design.pixel_bits, layout.pixels_per_beat)
    return data.StructLayout({"pixels": pixels, "tag": frame_tag(layout.design)})


def score_beat(layout: Layout) -> data.StructLayout:
    """One member's scores in slot order, its last beat padded with zeros. `last` ends a frame."""
    scores = data.ArrayLayout(layout.design.score_bits, layout.scores_per_beat)
    return data.StructLayout({"scores": scores, "last": 1, "damaged": 1})


def table_command(design: Design) -> data.StructLayout:
    """READ or WRITE the `cells` of `row`, or FORGET (zero) class `slot` in every row.

    `row` is `(member * tuples + tuple) * 2**tuple_size + address`, whatever the layout. In
    `cells`, slot 0 has the lowest `cell_bits` bits.
    """
    return data.StructLayout(
        {
            "op": TableOp,
            "row": range(design.table_rows),
            "cells": design.row_bits,
            "slot": range(design.capacity),
        }
    )
