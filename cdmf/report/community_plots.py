"""Figures of who the communities are, and of whether they are real."""

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap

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

MOST_COMMUNITIES = len(PALETTE)
_DIVERGING = LinearSegmentedColormap.from_list("opinion", [CONTRAST, "#f8f9fa", ACCENT])
_SLIGHT = 0.15  # of the strongest cell
_MOST_NUMBERED = 8  # columns whose cells have room for a number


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
    axes.invert_yaxis()
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    axes.set_xlabel("Community")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if table.shape[1] <= _MOST_NUMBERED:
        for (row, column), value in np.ndenumerate(values):
            if abs(value) >= _SLIGHT * reach:
                text, ink = f"{value:+.{decimals(reach)}f}", "white" if value > 0.7 * reach else INK
                axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=8, c=ink)
    key = figure.colorbar(cells, location="bottom", aspect=40, pad=0.02, label=meaning)
    key.ax.locator_params(nbins=5)
    key.outline.set_visible(False)
    return figure


def telling_rows(table: pd.DataFrame, weights: np.ndarray, most: int) -> pd.DataFrame:
    """The rows that differ most between communities, grouped by the one that likes them best."""
    spread = table.to_numpy() ** 2 @ weights
    chosen = table.iloc[np.argsort(-spread, kind="stable")[:most]]
    strength = chosen.abs().max(axis=1)
    is_slight = strength < _SLIGHT * strength.max()
    return chosen.iloc[np.lexsort([-chosen.max(axis=1), chosen.to_numpy().argmax(1), is_slight])]


@styled
def held_out_plot(held_out: pd.DataFrame, places: int) -> Plot:
    names = {"communities": "Communities", "random": "Random groups", "none": "No groups"}
    figure, axes = new_figure("Error on held-out ratings", height=2.1, xlabel="RMSE")
    scores, margin = held_out[list(names)].mean(), held_out["margin"].mean()
    for row, score in enumerate(scores):
        shade = MUTED if row else ACCENT
        axes.plot(score, row, "o", color=shade, markersize=8)
        axes.text(score, row - 0.25, f"{score:.{places}f}", ha="center", c=shade, weight="bold")
    rival = scores.iloc[1:].min()
    axes.axvspan(rival - margin, rival + margin, color=FAINT, alpha=0.6, linewidth=0, zorder=0)
    # A span of 2% at least keeps a negligible difference from looking large.
    low, high = min(scores.min(), rival - margin), max(scores.max(), rival + margin)
    half = max(0.65 * (high - low), 0.01 * high) or 1.0
    axes.set(xlim=((low + high) / 2 - half, (low + high) / 2 + half), ylim=(2.4, -0.8))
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
    axes.set(ylabel="Overlap", yticks=[0, 0.5, 1])
    axes.grid(axis="y")
    return figure
