"""Draw the README's picture: one of scikit-learn's digits on its way through an ensemble."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import hwmwc
from hwmwc.model.reference import select_plane
from hwmwc.report.style import BLUE, GREY

digits = load_digits()
model = hwmwc.MWCEnsemble("digits", random_state=0).fit(digits.images[100:], digits.target[100:])
design, frame = model.design_, model.model_.frames(digits.images[3:4])
(scores,) = model.member_scores(frame)

figure = Figure(figsize=(9, 3.3), layout="constrained")
grid = figure.add_gridspec(2, design.members + 2, width_ratios=[1.5, *[1] * design.members, 1.5])


def picture(cell, pixels, title):
    axes = figure.add_subplot(cell, xticks=[], yticks=[])
    axes.imshow(pixels, cmap="gray_r")
    axes.set_title(title, size=10)


def bars(cell, values, title):
    axes = figure.add_subplot(cell, xticks=range(10), yticks=[], frame_on=False)
    colours = np.where(values == values.max(), BLUE, GREY)
    axes.bar(range(10), values - values.min(), color=colours)
    axes.set_title(title, size=10)
    axes.tick_params(length=0, labelsize=8)


picture(grid[:, 0], frame[0], "image")
for member, plane in enumerate(design.planes):
    picture(grid[0, member + 1], select_plane(design, plane, frame)[0], str(plane))
    bars(grid[1, member + 1], scores[member], "lookups, summed")
bars(grid[:, -1], scores.sum(axis=0), "fused on the host")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
