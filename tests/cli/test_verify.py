from dataclasses import replace

import numpy as np
import pytest

from hwmwc.device import connect
from hwmwc.model import reference
from hwmwc.model.storage import save_model
from tests.cli.commands import error_of, hwmwc, hwmwc_json, trained
from tests.random_designs import random_frames
from tests.simulated_boards import board_on_terminal, small_board, small_model

MODEL = small_model()
FRAMES = random_frames(np.random.default_rng(1), MODEL.design, 3)


@pytest.fixture
def port(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hwmwc.data.datasets._BATCH_IMAGES", 2)
    save_model(MODEL, "model.mwc")
    np.savez("data.npz", images=FRAMES)
    with board_on_terminal(small_board()) as name:
        yield name


def flip_a_cell(port, looked_up_by):
    """Flip one of member 1's cells for class "b", which just these images look up."""
    addresses = np.array([reference.addresses(MODEL.design, frame)[1] for frame in FRAMES])
    for number, address in np.ndindex(MODEL.tables.shape[1:3]):
        if np.flatnonzero((addresses[..., number] == address).any(axis=1)).tolist() == looked_up_by:
            tables = MODEL.tables.copy()
            tables[1, number, address, 1] ^= 1
            connect(replace(MODEL, tables=tables), port).close()
            return {"tuple": number, "address": address}
    raise AssertionError("no such cell")


def test_a_blank_device_is_loaded_and_passes(port):
    result = hwmwc_json("verify", "model.mwc", "data.npz", "--on", port)
    assert (result["images"], result["mismatches"], result["differing_cells"]) == (3, 0, 0)


def test_a_flipped_cell_is_named_and_left_until_another_command_runs(port):
    flip_a_cell(port, looked_up_by=[2])
    verify = "verify", "model.mwc", "data.npz", "--on", port
    result = hwmwc_json(*verify, status=1)
    [found], member = result["first_mismatches"], f"1 {MODEL.design.planes[1]}"
    assert (found["source"], found["member"], found["class"]) == ("data.npz[2]", member, "b")
    assert (result["mismatches"], result["differing_cells"]) == (1, 1)
    assert f"data.npz[2] {member} b " in " ".join(hwmwc(*verify, status=1).stdout.split())

    predict = "predict", "model.mwc", "data.npz"
    assert hwmwc_json(*predict, "--on", port) == hwmwc_json(*predict)
    assert "Passed" in hwmwc(*verify).stdout


def test_a_flipped_cell_fails_even_if_no_image_looks_it_up(port):
    cell = flip_a_cell(port, looked_up_by=[])
    result = hwmwc_json("verify", "model.mwc", "data.npz", "--on", port, status=1)
    assert result["mismatches"] == 0
    assert cell.items() <= result["first_differing_cells"][0].items()


def test_a_boards_layout_is_simulated(tmp_path):
    model, data, board = trained(tmp_path), tmp_path / "train", ("--board", "icebreaker")
    result = hwmwc_json("verify", model, data, *board)
    assert result["mismatches"] == 0
    assert result["cycles_per_image"] == hwmwc_json("estimate", model, *board)["cycles_per_image"]
    assert "must be sim or a serial port" in error_of("verify", model, data, "--on", "cpu")
