"""Figures of comparisons, and of the papers' experiments."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from cdmf.evaluation.compare import Comparison
from cdmf.evaluation.papers.lab import Chart
from cdmf.report.style import ACCENT, CONTRAST, FAINT, Plot, colour, new_figure, styled

_MOST_TRIALS = 40
_MOST_MARKERS = 15


@styled
def comparison_plot(comparison: Comparison) -> Plot:
    """The best trials' RMSE, with its spread over the folds, beside their time."""
    table = comparison.table.dropna(subset="rmse").nsmallest(_MOST_TRIALS, "rmse")
    title = "Test RMSE and time"
    if len(table) < len(comparison.table):
        title += f", best {len(table)} of {len(comparison.table)} trials"
    labels = [_label(row) for row in table[comparison.varied].to_dict("records")]
    width = 5 + 0.075 * max(map(len, labels))
    figure, unused = new_figure(title, width, 1.2 + 0.28 * len(table))
    unused.remove()
    errors, times = figure.subplots(1, 2, sharey=True, width_ratios=(2, 1))
    rows, colours = np.arange(len(table)), [CONTRAST] + [ACCENT] * (len(table) - 1)
    errors.errorbar(table["rmse"], rows, xerr=table["rmse_std"], fmt="none", color=FAINT, lw=3)
    errors.scatter(table["rmse"], rows, color=colours, zorder=3)
    errors.set_yticks(rows, labels)
    spread = " (± standard deviation of the folds)" * bool(table["rmse_std"].notna().any())
    errors.set(xlabel="RMSE" + spread, ylim=(len(table) - 0.5, -0.5))
    errors.locator_params(axis="x", nbins=5)
    errors.grid(axis="y")
    times.barh(rows, table["seconds"], height=0.5, color=colours)
    times.set(xlabel="Seconds a fold")
    return figure


def _label(settings: dict[str, object]) -> str:
    named = (
        str(value) if name in ("solver", "preset") else f"{name} {value}"
        for name, value in settings.items()
        if value is not None
    )
    return ", ".join(named) or "defaults"


@styled
def chart_plot(title: str, chart: Chart) -> Plot:
    """A line, or a group of bars, for each column, against the index."""
    table = chart.table
    figure, axes = new_figure(title, 6.4, xlabel=table.index.name, ylabel=chart.ylabel)
    if pd.api.types.is_numeric_dtype(table.index):
        _lines(axes, table)
    else:
        table.plot.bar(ax=axes, rot=0, legend=False, width=0.75)
    if chart.logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    elif pd.api.types.is_integer_dtype(table.index):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=(1, 2, 5, 10)))
    axes.grid(axis="y")
    if len(table.columns) > 1:
        figure.legend(loc="outside right center")
    return figure


def _lines(axes: Axes, table: pd.DataFrame) -> None:
    """A column named 'published x' is dashed, in the colour of x."""
    names = [str(name).removeprefix("published ") for name in table]
    for (label, line), name in zip(table.items(), names, strict=True):
        look = ("-" if name == str(label) else "--") + "o" * (len(table) <= _MOST_MARKERS)
        legend = str(label).replace("_", " ").replace("rmse", "RMSE").replace("mae", "MAE")
        axes.plot(line.dropna(), look, color=colour(names.index(name)), label=legend, ms=4)
