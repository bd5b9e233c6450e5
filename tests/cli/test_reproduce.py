import numpy as np
import pytest

from hwmwc.report.study import is_original_orl
from tests.cli.commands import error_of, hwmwc, hwmwc_json


def other_faces(path, people, each):
    rng = np.random.default_rng(0)
    images = rng.integers(30, 220, (people, 1, 16, 16)) + rng.integers(
        -30, 30, (people, each, 16, 16)
    )
    labels = np.repeat([f"p{person}" for person in range(people)], each)
    np.savez(path, images=images.reshape(-1, 16, 16).astype(np.uint8), labels=labels)
    return path


def test_other_faces_are_measured_and_said_not_to_be_orl(tmp_path):
    page, faces = tmp_path / "page.html", other_faces(tmp_path / "faces.npz", people=8, each=4)
    shown = hwmwc("reproduce", faces, "--splits", 2, "--report", page)
    for text in (shown.stdout, page.read_text("utf-8")):
        assert all(f"Table {number}" in text for number in range(1, 7))
        assert all(part in text for part in ("not the original ORL", "outside tolerance", "Zigzag"))


def test_one_image_of_a_person_cannot_be_split(tmp_path):
    faces = other_faces(tmp_path / "faces.npz", people=3, each=1)
    assert "2 or more images of each" in error_of("reproduce", faces)


def test_orl_is_known_by_its_pixels_and_people_but_not_its_names(orl):
    images, labels = orl
    assert is_original_orl(images[::-1], np.char.upper(labels[::-1]))
    assert not is_original_orl(images, np.roll(labels, 1))
    altered = images.copy()
    altered[7, 50, 50] ^= 1
    assert not is_original_orl(altered, labels)


@pytest.mark.slow
def test_every_figure_is_within_tolerance_of_the_paper(data_dir):
    result = hwmwc_json("reproduce", data_dir / "orl")
    assert (result["original_orl"], result["outside_tolerance"]) == (True, [])
    assert len(result["members"]) == 18
    assert result["ensembles"]["L4-L8"]["sum"] == pytest.approx(2.9, abs=1.0)
    assert result["ensembles"]["R1-R10"]["sum"] == pytest.approx(6.7, abs=1.5)
    assert result["eigenfaces"] == pytest.approx(10, abs=3)
