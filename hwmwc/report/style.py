"""The look that every plot shares. Figures are drawn without pyplot, so they need no display."""

import base64
import io

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, MUTED, RULE = "#1c2430", "#667085", "#e4e7ec"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#b4bcc8"


def new_axes(x_label: str, y_label: str, *, width: float = 5.4, height: float = 3.6) -> Axes:
    axes = Figure((width, height), layout="constrained").subplots()
    dress_axes(axes, x_label, y_label)
    return axes


def dress_axes(axes: Axes, x_label: str, y_label: str) -> None:
    axes.set_xlabel(x_label, color=MUTED)
    axes.set_ylabel(y_label, color=MUTED)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["bottom", "left"]].set_color(GREY)
    axes.tick_params(colors=MUTED, length=0, labelsize=9)
    axes.grid(color=RULE, linewidth=0.8)
    axes.set_axisbelow(True)


def add_legend(axes: Axes) -> None:
    """Put the legend above the plot, where it covers nothing."""
    axes.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize=9, labelcolor=INK
    )


def data_uri(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def svg_uri(axes: Axes) -> str:
    """The plot as an address for an <img>, the same bytes on every run."""
    file = io.BytesIO()
    with rc_context({"svg.hashsalt": "hwmwc"}):
        figure = axes.get_figure(root=True)
        assert figure
        figure.savefig(file, format="svg", dpi=160, metadata={"Date": None, "Creator": None})
    return data_uri(file.getvalue(), "image/svg+xml")
