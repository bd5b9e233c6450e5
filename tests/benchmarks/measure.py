"""Timing functions and commands, and tables of the results."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from typing import NamedTuple

import numba


class Table(NamedTuple):
    title: str
    method: str
    headers: list
    rows: list

    def __str__(self):
        lines = [self.headers, ["---"] * len(self.headers), *self.rows]
        body = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
        return f"### {self.title}\n\n{self.method}\n\n{body}"


def seconds(function, budget=0.5):
    """The shortest wall time of warm calls: three, or as many as fit in `budget` seconds."""
    function()
    times = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


@contextmanager
def cores(count):
    """Let hwmwc use `count` threads, as NUMBA_NUM_THREADS would."""
    before, numba.config.NUMBA_NUM_THREADS = numba.config.NUMBA_NUM_THREADS, count
    try:
        yield
    finally:
        numba.config.NUMBA_NUM_THREADS = before


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


_CACHE_VARIABLES = ("HWMWC_CACHE", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
# A child's peak memory starts from that of the process that forked it, so a small one does.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call([sys.executable, "-m", "hwmwc", *sys.argv[1:]])
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


def command(*arguments, cold=False):
    """Run `hwmwc` in a new process. With `cold`, nothing that it compiles has been cached."""
    with tempfile.TemporaryDirectory() as empty:
        caches = dict.fromkeys(_CACHE_VARIABLES if cold else (), empty)
        done = subprocess.run(
            [sys.executable, "-c", _LAUNCHER, *map(str, arguments)],
            env=os.environ | caches,
            capture_output=True,
            text=True,
        )
    if done.returncode:
        raise RuntimeError(f"hwmwc {arguments[0]} failed: {done.stderr}{done.stdout}")
    output, elapsed, kilobytes = done.stdout.rsplit(maxsplit=2)
    return Run(float(elapsed), int(kilobytes) / 1024, output)


def warm_command(*arguments):
    """The quickest of three runs."""
    return min(command(*arguments) for _ in range(3))
