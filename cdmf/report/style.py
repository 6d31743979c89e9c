"""The look that all of cdmf's figures share.

    @styled
    def my_plot(table):
        figure, axes = new_figure("Title", xlabel="Epoch", ylabel="RMSE")
        axes.plot(table["epoch"], table["rmse"])
        return figure

Figures are made without pyplot, so they need no screen and leave the caller's rcParams alone.
"""

import functools
import io
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

P = ParamSpec("P")
R = TypeVar("R")

INK, MUTED, FAINT = "#1f2933", "#616e7c", "#d9dee4"
ACCENT, CONTRAST = "#2f6db5", "#d9662b"
PALETTE = (
    *(ACCENT, CONTRAST, "#2a9d78", "#c2417f", "#7d5bbe", "#c99a06", "#35aecb", "#8a5a3c"),
    *("#7f9c2a", "#e8807d", "#23446e", "#8c96a3", "#9c2626", "#b58fe0", "#1c6b4a", "#5c5410"),
)
WIDTH = 5.0  # inches; text is still legible when that is shrunk to a phone's width

_WIDER_FONTS = ("Noto Sans CJK JP", "Noto Sans", "Arial Unicode MS", "Microsoft YaHei", "Segoe UI")
_INSTALLED = set(font_manager.get_font_names())
_LOOK = {
    "text.parse_math": False,  # a title such as $x$ is text
    "font.family": ["DejaVu Sans", *filter(_INSTALLED.__contains__, _WIDER_FONTS), "sans-serif"],
    "font.size": 9.5,
    "text.color": INK,
    "figure.dpi": 130,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#eceff3",
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the viewer draws the text, in whatever script
    "svg.hashsalt": "cdmf",
}


def styled(function: Callable[P, R]) -> Callable[P, R]:
    """Run a function that draws with cdmf's look."""

    @functools.wraps(function)
    def draw(*args: P.args, **kwargs: P.kwargs) -> R:
        with style.context(_LOOK, after_reset=True):
            return function(*args, **kwargs)

    return draw


class Plot(Figure):
    """A matplotlib figure that keeps its look when saved, and shows itself in a notebook."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        styled(super().savefig)(*args, **kwargs)  # ticks are only made now

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png", metadata={"Software": None})
        return buffer.getvalue()


def new_figure(
    title: str, width: float = WIDTH, height: float = 3.2, **axes_settings: Any
) -> tuple[Plot, Axes]:
    """A figure with one titled axes. Call it inside a `styled` function."""
    figure = Plot(figsize=(width, height), layout="constrained")
    figure.suptitle(title, x=0.01, ha="left", size=10.5, weight="bold")
    return figure, figure.add_subplot(**axes_settings)


def colour(number: int) -> str:
    """A community's colour, the same in every figure."""
    return PALETTE[number % len(PALETTE)]
