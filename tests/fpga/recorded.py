"""The figures that boards/build_all.py recorded from real builds."""

import csv
import json
from pathlib import Path


def recorded_builds(board):
    text = (Path(__file__).parents[2] / "boards" / board / "builds.csv").read_text()
    return {
        row.pop("build"): {
            key: value if key == "preset" else json.loads(value.lower())
            for key, value in row.items()
        }
        for row in csv.DictReader(text.splitlines())
    }
