"""Figures of how training went, and of where the model errs."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from cdmf.report.community_plots import MOST_COMMUNITIES
from cdmf.report.style import ACCENT, CONTRAST, FAINT, MUTED, Plot, colour, new_figure, styled
from cdmf.report.text import band

_HEIGHT = 2.9
_MOST_MARKED = 40  # epochs


@styled
def learning_curves(curves: Mapping[str, pd.DataFrame], levels: Mapping[str, float] = {}) -> Plot:
    """A line for each named `Inspection.learning`, and a dashed one for each of `levels`."""
    figure, axes = new_figure("Error as training goes on", height=_HEIGHT, xlabel="Epoch")
    for name, curve in curves.items():
        marker = "o" if len(curve) <= _MOST_MARKED else ""
        axes.plot(curve["epoch"], curve["training_rmse"], marker=marker, markersize=3, label=name)
    for (name, level), shade in zip(levels.items(), (CONTRAST, MUTED), strict=False):
        axes.axhline(level, color=shade, linestyle="--", linewidth=1.2, label=name)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.set_ylabel("RMSE" if levels else "Training RMSE")
    axes.grid(axis="y")
    _legend_below(figure)
    return figure


@styled
def error_plot(histogram: pd.DataFrame) -> Plot:
    figure, axes = new_figure(
        "Size of the test errors",
        height=_HEIGHT,
        xlabel="Predicted less actual rating",
        ylabel="Share of test ratings",
    )
    shares, widths = histogram["n_test"] / histogram["n_test"].sum(), histogram.eval("high - low")
    axes.bar(histogram["low"], shares, widths, align="edge", edgecolor="white", linewidth=0.5)
    axes.axvline(0, color=MUTED, linewidth=0.8)
    axes.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y")
    return figure


@styled
def activity_plot(by_activity: pd.DataFrame, overall: float, places: int) -> Plot:
    names = [band(*ends) for ends in zip(by_activity["low"], by_activity["high"], strict=True)]
    figure, axes = new_figure("Test error by the user's activity", height=_HEIGHT)
    _error_bars(axes, names, by_activity, [ACCENT] * len(names), overall, places)
    axes.set_ylabel("Ratings to learn from")
    return figure


@styled
def community_error_plot(communities: pd.DataFrame, overall: float, places: int) -> Plot:
    shown = communities.dropna(subset="rmse").iloc[:MOST_COMMUNITIES]
    figure, axes = new_figure("Test error by community", height=max(_HEIGHT, 0.24 * len(shown)))
    numbers = shown["community"].tolist()
    _error_bars(axes, list(map(str, numbers)), shown, list(map(colour, numbers)), overall, places)
    axes.set_ylabel("Community")
    return figure


@styled
def load_plot(workers: pd.DataFrame) -> Plot:
    figure, axes = new_figure("Load per worker", height=_HEIGHT, xlabel="Worker", ylabel="Ratings")
    received = workers["received_ratings"]
    own = workers["ratings"] - received
    axes.bar(workers["worker"], own, label="Its own community's")
    if received.any():
        axes.bar(workers["worker"], received, bottom=own, color="#a9c6ea", label="Received")
        _legend_below(figure)
    axes.set(xlim=(-0.7, len(workers) - 0.3), ylim=(0, 1.06 * workers["ratings"].max()))
    axes.set_xticks(workers["worker"][:: -(-len(workers) // MOST_COMMUNITIES)])
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(axis="y")
    return figure


@styled
def stage_plot(stages: pd.DataFrame) -> Plot:
    figure, axes = new_figure("Time per stage", height=_HEIGHT, xlabel="Seconds")
    bars = axes.barh(stages["stage"].str.capitalize(), stages["seconds"])
    axes.bar_label(bars, fmt="%.2f", padding=3, size=8.5)
    axes.invert_yaxis()
    axes.margins(x=0.15)
    return figure


def _error_bars(
    axes: Axes,
    names: list[str],
    table: pd.DataFrame,
    shades: list[str],
    overall: float,
    places: int,
) -> None:
    rows = np.arange(len(names))
    axes.barh(rows, table["rmse"], 0.7, color=shades)
    axes.axvline(overall, color=MUTED, linestyle="--", linewidth=1)
    axes.set_yticks(rows, names)
    axes.set(xlabel="RMSE (dashed: all test ratings)", ylim=(max(len(rows), 3) - 0.4, -0.6))
    figures = [
        f"{rmse:.{places}f} (n={count:,})"
        for rmse, count in zip(table["rmse"], table["n_test"], strict=True)
    ]
    side = axes.secondary_yaxis("right")
    side.set_ticks(rows, figures, size=8.5, color=MUTED)
    side.tick_params(length=0, color=FAINT)
    side.spines[:].set_visible(False)


def _legend_below(figure: Plot) -> None:
    figure.legend(loc="outside lower center", ncols=3, fontsize=8.5, columnspacing=1.2)
