"""How full the driver keeps the line, in simulated time. Run with -s to see the figures."""

import numpy as np
import pytest

from hwmwc.design import Ordered
from hwmwc.device import connect
from hwmwc.device.simulator import Simulator
from hwmwc.layout import Layout
from hwmwc.model.trained import Model
from hwmwc.protocol import frame_bytes, result_bytes
from tests.device.lines import TimedLine
from tests.random_designs import random_design, random_frames

# Frame, members and classes, with few tuples: only the bytes each way matter here.
SHAPES = {"faces": ((28, 23), 5, 45), "digits": ((8, 8), 4, 10)}
COVERED_MS = {4096: 8, 8192: 16}


@pytest.mark.parametrize(
    ("shape", "buffer_bytes"),
    [
        ("faces", 8192),
        ("digits", 4096),
        pytest.param("faces", 4096, marks=pytest.mark.slow),
        pytest.param("digits", 8192, marks=pytest.mark.slow),
    ],
)
def test_the_busier_direction_stays_90_percent_full(shape, buffer_bytes):
    rng = np.random.default_rng(0)
    image_shape, members, capacity = SHAPES[shape]
    settings = {"pixel_bits": 8, "cell_bits": 8, "positions": (1, 1), "capacity": capacity}
    planes = [Ordered(8)] * members
    design = random_design(rng, image_shape=image_shape, planes=planes, tuples=2, **settings)
    layout, frames = (
        Layout(design, in_turn=True),
        random_frames(rng, design, 300 if shape == "faces" else 2000),
    )
    for round_trip in (1, 8, 16):
        line = TimedLine(Simulator(layout, buffer_bytes), round_trip / 1000, 24e6, layout.latency)
        with connect(Model.blank(design), line) as device:
            start, line.busy = line.seconds(), dict.fromkeys(line.busy, 0.0)
            device.slot_scores(frames)
            seconds = line.seconds() - start
            assert device.faults == 0
        full = max(line.busy.values()) / seconds
        payload = len(frames) * max(frame_bytes(design), result_bytes(design))
        useful = payload / line.bytes_per_second / seconds
        print(f"{shape}, {buffer_bytes} bytes, {round_trip} ms: {full=:.1%} {useful=:.1%}")
        if round_trip <= COVERED_MS[buffer_bytes]:
            assert 0.9 <= useful < full <= 1
