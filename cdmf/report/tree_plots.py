"""Figures of the spanning tree."""

from typing import NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from cdmf.communities.partition import Partition
from cdmf.report.community_plots import MOST_COMMUNITIES
from cdmf.report.layout import branch_sizes, tree_layout, trunk
from cdmf.report.style import MUTED, Plot, colour, new_figure, styled

_MOST_NODES = 4000
_TIE = "#7b8794"
_PANELS_A_ROW = 4


class Drawing(NamedTuple):
    """The nodes that are drawn."""

    points: np.ndarray
    parents: np.ndarray
    community: np.ndarray

    @classmethod
    def of(cls, partition: Partition) -> Self:
        tree = partition.tree
        nodes, parents = trunk(tree.parents, _MOST_NODES)
        community = partition.community[tree.users[nodes]]
        if not len(nodes):
            return cls(np.empty((0, 2)), parents, community)
        points = tree_layout(parents, tree.groups[nodes], partition.centres[community, 0])
        longest_first = np.linalg.eigh(np.cov(points.T))[1][:, ::-1]
        return cls(points @ longest_first, parents, community)

    def draw_ties(self, axes: Axes, shade: str, thickness: float) -> None:
        """Thicker towards the trunk. One broken line for each width keeps an SVG small."""
        children = np.flatnonzero(self.parents >= 0)
        below = branch_sizes(self.parents)[children] / len(self.parents)
        widths = (0.4 + 1.8 * np.sqrt(np.minimum(below, 1 - below))).round(1)
        for width in np.unique(widths):
            chosen = children[widths == width]
            ends = self.points[chosen], self.points[self.parents[chosen]]
            line = np.stack([*ends, np.nan * ends[0]], axis=1).reshape(-1, 2)
            axes.plot(*line.T, color=shade, linewidth=width * thickness)
        axes.set(aspect="equal", xmargin=0.02, ymargin=0.02)

    def draw_users(self, axes: Axes, community: int, scale: float) -> None:
        size = scale * np.clip(140 / np.sqrt(len(self.points) or 1), 2.4, 9)
        dots = self.points[self.community == community].T
        axes.plot(*dots, "o", color=colour(community), markersize=size, markeredgewidth=0)


@styled
def tree_plot(drawing: Drawing, labels: list[str] | None) -> Plot:
    """With no `labels` there is no title or legend either, for a page that has its own."""
    named = [f"{number}  {label}" for number, label in enumerate(labels or [])][:MOST_COMMUNITIES]
    title = f"The strongest ties between {len(drawing.points):,} users" if labels else ""
    if not len(drawing.points):
        figure, axes = new_figure(title, 7, 1)
        axes.text(0.5, 0.5, "No two users' ratings correlate.", ha="center", color=MUTED)
    else:
        wide, high = np.ptp(drawing.points, axis=0)
        figure, axes = new_figure(title, 7, np.clip(7 * high / wide, 2, 6.5) + 0.15 * len(named))
        drawing.draw_ties(axes, _TIE, 1)
        for number in np.unique(drawing.community):
            drawing.draw_users(axes, number, 1)
    axes.set_axis_off()
    if named:
        keys = [Line2D([], [], marker="o", ls="", color=colour(k)) for k in range(len(named))]
        figure.legend(keys, named, loc="outside lower center", ncols=2, fontsize=8.5)
    return figure


@styled
def tree_panels(drawing: Drawing, count: int) -> Plot:
    """The tree once for each community, for when their colours are too mixed to tell apart."""
    count = min(count, MOST_COMMUNITIES)
    columns = min(count, _PANELS_A_ROW)
    rows = -(-count // columns)
    figure, whole = new_figure(
        "Where each community lies on the tree", 5.5, 0.3 + 5.2 * rows / columns
    )
    whole.remove()
    for number in range(count):
        axes = figure.add_subplot(rows, columns, number + 1)
        drawing.draw_ties(axes, "#c5ccd4", 0.5)
        drawing.draw_users(axes, number, 1 / np.sqrt(columns))
        axes.set_rasterization_zorder(10)
        axes.set_axis_off()
        axes.text(0, 1, str(number), transform=axes.transAxes, va="top", weight="bold", zorder=11)
    return figure
