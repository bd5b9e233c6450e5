"""The `hwmwc` program: the command group, and what only a process of its own should set."""

import atexit
import gc
import signal

from hwmwc.cli import main


def run() -> None:
    # Collecting cycles while Numba loads, and again at exit, is a third of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Unwind on `kill` as on Ctrl-C, so that no partial file is left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    main(prog_name="hwmwc")


if __name__ == "__main__":
    run()
