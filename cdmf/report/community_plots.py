"""Figures of who the communities are, and of whether they are real."""

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.lines import Line2D

from cdmf.model.fitted import Fitted
from cdmf.report.layout import branch_sizes, tree_layout, trunk
from cdmf.report.style import (
    ACCENT,
    CONTRAST,
    FAINT,
    INK,
    MUTED,
    PALETTE,
    Plot,
    colour,
    new_figure,
    styled,
)
from cdmf.report.text import decimals, shortened

MOST_NODES = 4000
MOST_COMMUNITIES = len(PALETTE)
_DIVERGING = LinearSegmentedColormap.from_list("opinion", [CONTRAST, "#f8f9fa", ACCENT])
_MOST_NUMBERED = 8  # columns whose cells have room for a number


@styled
def tree_plot(fitted: Fitted, labels: list[str] | None, highlight: int | None = None) -> Plot:
    """With no `labels` there is no title or legend either, for a page that has its own."""
    tree = fitted.partition.tree
    nodes, parents = trunk(tree.parents, MOST_NODES)
    named = (labels or [])[:MOST_COMMUNITIES]
    title = f"The strongest ties between {len(nodes):,} users" if labels else ""
    figure, axes = new_figure(title, 7, 6.2 + 0.11 * len(named), aspect="equal")
    axes.set_axis_off()
    if not len(nodes):
        axes.text(0.5, 0.5, "No two users' ratings correlate.", ha="center", color=MUTED)
        return figure
    community = fitted.partition.community[tree.users[nodes]]
    count = fitted.settings.communities
    shades = [colour(k) if highlight in (None, k) else FAINT for k in range(count)]
    points = _lying_flat(tree_layout(parents, fitted.partition.centres[community, 0]))
    colours = np.array([to_rgba(shade) for shade in shades])[community]

    children = np.flatnonzero(parents >= 0)
    below = branch_sizes(parents)[children]
    carried = np.minimum(below, len(nodes) - below) / len(nodes)
    inside = community[children] == community[parents[children]]
    ties = LineCollection(
        list(np.stack([points[children], points[parents[children]]], axis=1)),
        colors=np.where(inside[:, None], colours[children], to_rgba("#9aa5b1")),
        linewidths=(0.35 + 2 * np.sqrt(carried)).round(1),
        alpha=0.7,
    )
    axes.add_collection(ties)
    size = float(np.clip(165 / np.sqrt(len(nodes)), 2.8, 9))
    for number in np.unique(community):
        dots = points[community == number].T
        axes.plot(*dots, "o", color=shades[number], markersize=size, markeredgewidth=0)
    axes.margins(0.02)
    if named:
        keys = [Line2D([], [], marker="o", linestyle="", color=shade) for shade in shades]
        names = [f"{number}  {label}" for number, label in enumerate(named)]
        place = {"loc": "outside lower center", "ncols": 2, "handletextpad": 0.1, "fontsize": 8.5}
        figure.legend(keys[: len(names)], names, **place)
    return figure


def _lying_flat(points: np.ndarray) -> np.ndarray:
    """Turned so that the longest side is horizontal."""
    return points @ np.linalg.eigh(np.cov(points.T))[1][:, ::-1]


@styled
def heat_map(table: pd.DataFrame, title: str, meaning: str) -> Plot:
    """`table` has a named row for each tag or item, and a column for each community."""
    table = table.iloc[:, :MOST_COMMUNITIES]
    figure, axes = new_figure(title, height=1.35 + 0.235 * len(table))
    values = table.to_numpy(float)
    reach = np.abs(values).max(initial=0) or 1.0
    cells = axes.pcolormesh(
        values, cmap=_DIVERGING, vmin=-reach, vmax=reach, edgecolors="white", linewidth=0.8
    )
    names = [shortened(name, 24) for name in table.index]
    axes.set_yticks(np.arange(len(table)) + 0.5, names, fontsize=8.5)
    axes.set_xticks(np.arange(table.shape[1]) + 0.5, table.columns, weight="bold")
    for number, tick in zip(table.columns, axes.get_xticklabels(), strict=True):
        tick.set_color(colour(number))
    axes.invert_yaxis()
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    axes.set_xlabel("Community")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if table.shape[1] <= _MOST_NUMBERED:
        for (row, column), value in np.ndenumerate(values):
            if abs(value) >= 0.2 * reach:
                text, ink = f"{value:+.{decimals(reach)}f}", "white" if value > 0.7 * reach else INK
                axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=7, c=ink)
    key = figure.colorbar(cells, location="bottom", aspect=40, pad=0.02, label=meaning)
    key.outline.set_visible(False)  # type: ignore[operator]
    return figure


def telling_rows(table: pd.DataFrame, weights: np.ndarray, most: int) -> pd.DataFrame:
    """The rows that differ most between communities, grouped by the one that likes them best."""
    spread = table.to_numpy() ** 2 @ weights
    chosen = table.iloc[np.argsort(-spread, kind="stable")[:most]]
    return chosen.iloc[np.lexsort([-chosen.max(axis=1), chosen.to_numpy().argmax(1)])]


@styled
def held_out_plot(held_out: pd.DataFrame, places: int) -> Plot:
    names = {"communities": "Communities", "random": "Random groups", "none": "No groups"}
    figure, axes = new_figure("Error on held-out ratings", height=2.1, xlabel="RMSE (a dot a run)")
    for row, name in enumerate(names):
        scores, shade = held_out[name], MUTED if row else ACCENT
        axes.plot(scores, [row] * len(scores), "o", color=shade, markersize=8, alpha=0.7)
        place = {"xytext": (0, 8), "textcoords": "offset points", "ha": "center", "color": shade}
        axes.annotate(f"{scores.mean():.{places}f}", (scores.mean(), row), weight="bold", **place)
    # A span of 2% at least keeps a negligible difference from looking large.
    every = held_out[list(names)].to_numpy()
    half = max(0.65 * np.ptp(every), 0.01 * every.max()) or 1.0
    middle = (every.min() + every.max()) / 2
    axes.set(xlim=(middle - half, middle + half), ylim=(2.4, -0.8))
    axes.set_yticks(range(len(names)), names.values())
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="y")
    return figure


@styled
def stability_plot(stability: pd.Series) -> Plot:
    shown = stability.iloc[:MOST_COMMUNITIES]
    figure, axes = new_figure(
        "How much of each community comes back", height=2.1, xlabel="Community", ylim=(0, 1.1)
    )
    bars = axes.bar(shown.index.astype(str), shown, color=[colour(k) for k in shown.index])
    if len(shown) <= _MOST_NUMBERED:
        axes.bar_label(bars, fmt="%.2f", size=8.5, padding=1)
    axes.set(ylabel="Overlap with a rerun", yticks=[0, 0.5, 1])
    axes.grid(axis="y")
    return figure
