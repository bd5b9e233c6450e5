import tomllib

import numpy as np
import pytest

from hwmwc.design import Neighbour, Ordered, Threshold
from hwmwc.model.training.drawing import Task, draw_taps, example_design
from hwmwc.model.training.recipe import PRESETS, Recipe, load_config, load_preset
from hwmwc.model.training.settings import CHECKS, Settings

CLEAN = 'planes = ["ordered(8)", "neighbour(1, -1)"]\ntuple_size = 7\nlearning = "one-pass"\n'


def config(tmp_path, text):
    path = tmp_path / "config.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(path)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.upper().replace(" ", "\u00a0"),
        "# mine\n\n[design]\n" + CLEAN.replace("learning", "\n[training]\n  learning"),
        'planes = [" Ordered (8)", "neighbor(1,-1)"]\ntuple-size=7\nlearning = "One Pass "',
    ],
)
def test_a_config_as_people_save_it(tmp_path, text):
    assert config(tmp_path, text) == config(tmp_path, CLEAN)
    assert config(tmp_path, text)["planes"] == ("ordered(8)", "neighbour(1, -1)")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tupple_size = 7", "unknown setting 'tupple_size'; did you mean 'tuple_size'"),
        ('learning = "gradiant"', "did you mean 'gradient'"),
        ('preset = "face"', "did you mean 'faces'"),
        ('planes = ["edge"]', "unknown plane 'edge'"),
        ("# nothing", "no settings"),
        ("tuples = 6.5", "tuples must be a whole number"),
        ("dropout = nan", "dropout must be a number"),
        ("positions = 3", r"\[rows, columns\]"),
        ("positions = {rows = 3}", "positions"),
        ("tuples = 4\n[more]\ntuples = 5", "set twice"),
        ("My settings\ntuples = 4", "not valid TOML.*line 1"),
        ("tuples = 4".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_config_names_the_file_and_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=rf"config\.toml: .*{cause}"):
        config(tmp_path, text)


def test_a_config_can_vary_a_preset(tmp_path):
    varied = config(tmp_path, 'tuples = 3\npreset = "faces"')
    assert dict(varied) == dict(load_preset("faces")) | {"tuples": 3}
    assert Recipe(preset="mnist", binning=2) | {"tuples": None} == Recipe(preset="mnist", binning=2)


@pytest.mark.parametrize("preset", PRESETS)
def test_printed_settings_read_back(preset):
    settings = Settings(**load_preset(preset))
    assert Settings(**Recipe(**tomllib.loads(settings.to_toml()))) == settings


def test_planes_follow_the_range_of_the_data():
    planes = Recipe(planes=["ordered(top-1)", "threshold(25%)", Threshold(9), Neighbour(0, 1)])
    design = example_design(Settings(**planes), Task((9, 9), 16, (1000, 3000), 2))
    assert design.planes == (Ordered(11), Threshold(1500), Threshold(9), Neighbour(0, 1))


@pytest.mark.parametrize("patch", [0, 3, 5])
def test_taps_are_distinct_and_keep_to_their_patch(patch):
    settings = Settings(tuples=200, tuple_size=8, patch=patch)
    taps = draw_taps(settings, (12, 9), np.random.default_rng(0))
    assert all(len({tuple(tap) for tap in each}) == 8 for each in taps)
    assert (np.ptp(taps, axis=1).max(axis=0) + 1).tolist() == ([patch] * 2 if patch else [12, 9])
    assert taps.min() == 0 and taps.max(axis=(0, 1)).tolist() == [11, 8]


def test_the_manual_explains_every_setting_and_preset(request):
    page = (request.config.rootpath / "docs/training.md").read_text("utf-8")
    assert [name for name in (*CHECKS, *PRESETS) if f"`{name}`" not in page] == []
