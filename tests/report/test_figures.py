import io

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from cdmf.report.inspection import Inspection
from cdmf.report.layout import tree_layout, trunk

PLOTS = sorted(
    {name for name in vars(Inspection) if name.startswith("plot_")} - {"plot_tag_factors"}
)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PLOTS)
def test_every_figure_is_titled_saves_and_leaves_matplotlib_alone(planted, name):
    before = dict(mpl.rcParams)
    figure = getattr(planted[0], name)()
    figure.savefig(picture := io.BytesIO(), format="png", dpi=40)
    assert isinstance(figure, Figure) and figure.get_suptitle()
    assert picture.getvalue().startswith(b"\x89PNG") and dict(mpl.rcParams) == before


def test_the_heat_map_shows_each_tags_lifts_beside_its_name(planted):
    look = planted[0]
    axes = look.plot_heat_map().axes[0]
    names = [tick.get_text() for tick in axes.get_yticklabels()]
    assert len(names) == 10
    np.testing.assert_array_equal(axes.collections[0].get_array(), look.tag_lifts.loc[names])


def test_the_tree_has_a_dot_for_each_user_in_their_communitys_colour(planted):
    look = planted[0]
    dots = [line for line in look.plot_tree().axes[0].lines if line.get_marker() == "o"]
    assert [len(line.get_xdata()) for line in dots] == look.communities["users"].tolist()
    assert len({line.get_color() for line in dots}) == 4


@pytest.mark.parametrize("shape", ["random", "star", "path", "pairs"])
def test_the_layout_keeps_nodes_apart(shape):
    nodes = np.arange(3000 if shape == "random" else 300)
    parents = {
        "random": (np.random.default_rng(0).random(len(nodes)) * nodes).astype(int),
        "star": 0 * nodes,
        "path": nodes - 1,
        "pairs": np.where(nodes % 2, nodes - 1, -1),
    }[shape]
    parents[0] = -1
    points = tree_layout(parents, 0 * nodes, np.zeros(len(nodes)))
    gaps = KDTree(points).query(points, 2)[0][:, 1]
    even_gap = np.ptp(points, axis=0).max() / np.sqrt(len(nodes))
    assert np.quantile(gaps, 0.05) > 0.2 * even_gap


def test_a_large_tree_is_cut_to_its_trunk_and_untied_users_are_left_out():
    parents = np.array([3, -1, 0, -1, 0, 3, 2])
    assert trunk(parents, 99)[0].tolist() == [0, 2, 3, 4, 5, 6]
    assert [part.tolist() for part in trunk(parents, 3)] == [[0, 2, 3], [2, 0, -1]]
