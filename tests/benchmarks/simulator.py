"""The simulated gateware, behind the driver and the byte link that a board uses."""

import json
import time

import hwmwc
from tests.benchmarks import inputs
from tests.benchmarks.measure import Table, command


def run():
    faces, images = hwmwc.load(inputs.faces_model()), inputs.orl_halves()[1].images
    with hwmwc.connect(faces, "sim"):  # Compile, if that is not cached.
        pass
    start = time.perf_counter()
    with hwmwc.connect(faces, "sim") as device:
        device.member_scores(images)
    compiled = time.perf_counter() - start

    verify = command("verify", inputs.mnist_model(), inputs.mnist_path("t10k"), "--json", cold=True)
    mismatches = json.loads(verify.output)["mismatches"]
    times = {
        "200 faces from Python, once compiled, connecting included": compiled,
        f"`verify`, 10,000 MNIST images, first run ({mismatches} mismatches)": verify.seconds,
        "`demo`, first run": command("demo", cold=True).seconds,
    }
    yield Table(
        "Simulator",
        "One run each. A first run has empty caches, and so compiles kernels, Yosys and simulator.",
        ["work", "seconds"],
        [[name, f"{elapsed:.1f}"] for name, elapsed in times.items()],
    )
