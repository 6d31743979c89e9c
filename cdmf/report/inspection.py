"""Who a model's communities are, whether they are real, and where the model is weak."""

import copy
import logging
import os
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from cdmf.communities.similarity import Overlaps, user_network
from cdmf.data.reading.ratings import read_ratings
from cdmf.errors import InputError
from cdmf.evaluation.run import evaluate
from cdmf.model.estimator import CDMF, as_model
from cdmf.model.naming import listed, titles_of, user_code
from cdmf.model.questions import ListOptions
from cdmf.paths import user_path
from cdmf.report import community_plots, graphs, members, model_plots, opinions, tree_plots
from cdmf.report.findings import findings_of
from cdmf.report.labels import SHOWN_TAGS, community_labels, item_names
from cdmf.report.markup import render
from cdmf.report.page import write_page
from cdmf.report.style import Plot
from cdmf.report.text import decimals
from cdmf.report.user_view import UserView, user_view
from cdmf.report.validity import FEWEST_RATINGS, Validity, check_communities

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]


def inspect(model: CDMF | PathLike, test: Any = None) -> "Inspection":
    """Look into a fitted model, or the folder of a saved one.

    Errors are those that `cdmf run` measured, unless `test` gives ratings to score on.
    """
    model = copy.copy(as_model(model))  # safe from `update`
    evaluation = model.fitted_.evaluation if test is None else evaluate(model, _unseen(model, test))
    return Inspection(model, evaluation)


class Inspection:
    """Tables are DataFrames and `plot_*` gives matplotlib figures. Each is computed when asked."""

    def __init__(self, model: CDMF, evaluation: dict[str, Any] | None) -> None:
        self.model, self.evaluation = model, evaluation
        self._fitted = model.fitted_
        self.decimals = decimals(self._fitted.standard.unit)

    def __repr__(self) -> str:
        return "\n".join(self.findings["headline"] + " " + self.findings["detail"])

    def _repr_html_(self) -> str:
        return render("findings.html", findings=self.findings)

    @cached_property
    def findings(self) -> pd.DataFrame:
        """The main results in words: topic, verdict, headline and detail."""
        return findings_of(self)

    # Who they are

    @cached_property
    def labels(self) -> list[str]:
        tastes = opinions.distinct_tastes(self.likeness.to_numpy())
        return community_labels(self._fitted, self._item_lifts, self._tag_lifts, tastes)

    @cached_property
    def communities(self) -> pd.DataFrame:
        """Each one's label, size, share of the tree's modularity, users lent, and test error."""
        table = members.sizes(self._fitted, self._sums)
        table.insert(0, "label", self.labels)
        table["modularity"] = graphs.modularity_shares(self._fitted)
        errors = self._measured("by_community", "community").set_index("community")
        table = table.join([self.workers[["lent", "received"]], errors.astype(float)])
        return table.fillna({"n_test": 0}).astype({"n_test": int}).reset_index(names="community")

    def items(self, community: int | None = None, n: int = 5) -> pd.DataFrame:
        """The `n` items that a community, or each, likes and dislikes most against the rest."""
        table = opinions.extremes(self._only(self._item_lifts, community), ListOptions(n).n)
        codes = table.pop("item").to_numpy()
        named = {"item": self._fitted.ratings.items.ids[codes], **titles_of(self._fitted, codes)}
        return table.iloc[:, :2].assign(**named).join(table.iloc[:, 2:])

    def tags(self, community: int | None = None, n: int = SHOWN_TAGS) -> pd.DataFrame:
        """As `items`, for tags. Empty for a model without any."""
        return opinions.extremes(self._only(self._tag_lifts, community), ListOptions(n).n)

    def central_users(self, community: int | None = None, n: int = 5) -> pd.DataFrame:
        """The `n` users whose taste is most surely that of their community."""
        table = self._only(self._centrality, community)
        return table.groupby("community").head(ListOptions(n).n).reset_index(drop=True)

    @cached_property
    def likeness(self) -> pd.DataFrame:
        """Communities x communities: 1 for the same opinions of items, -1 for opposite ones."""
        return pd.DataFrame(opinions.likeness(self._fitted, self._sums)).rename_axis("community")

    @cached_property
    def tag_lifts(self) -> pd.DataFrame:
        """Tags x communities: how much higher each rates the tag than the rest do."""
        return self._by_community(self._tag_lifts, "tag")

    @cached_property
    def tag_factors(self) -> pd.DataFrame:
        """Tags x communities, for qgscd: the members' mean factor, on the ratings' scale."""
        return members.tag_factors(self._fitted)

    def user(self, user: Any, n: int = 10) -> UserView:
        """One user's community, history, `n` neighbours and `n` recommendations with reasons."""
        code, n = user_code(self._fitted, user), ListOptions(n).n
        return user_view(self.model, code, self.labels, self._item_lifts, self._everyone, n)

    def tree(self) -> nx.Graph:
        """Prim's tree of the network's users. An edge's `weight` is their correlation."""
        return graphs.tree_of(self._fitted, self.labels)

    def network(self, ties: int | None = 10) -> nx.Graph:
        """The Pearson network: the tree and each user's strongest `ties`, or with None all."""
        return graphs.network_of(self._fitted, self.labels, ties and ListOptions(ties).n)

    def write_graphml(self, path: PathLike, graph: nx.Graph | None = None) -> None:
        """Write the tree, or a graph such as `network()`, for Gephi or Cytoscape."""
        graphs.write_graphml(self.tree() if graph is None else graph, user_path(path))

    # Whether they are real

    @cached_property
    def validity(self) -> Validity | None:
        """From finding the communities twice more. None for one community or tiny data."""
        ratings, settings = self._fitted.ratings, self._fitted.settings
        if settings.communities == 1 or len(ratings) < FEWEST_RATINGS:
            return None
        community = self._fitted.partition.community
        return check_communities(ratings, community, settings, self.model.threads_)

    # Where the model is weak, and how training went

    @property
    def error_by_activity(self) -> pd.DataFrame:
        """Test error for users with `low` to `high` ratings to learn from."""
        return self._measured("by_activity", "low", "high")

    @property
    def error_histogram(self) -> pd.DataFrame:
        """How many test ratings have a predicted less actual rating from `low` to `high`."""
        bins = (
            self.evaluation["error_histogram"] if self.evaluation else {"edges": [], "counts": []}
        )
        edges = bins["edges"]
        return pd.DataFrame({"low": edges[:-1], "high": edges[1:], "n_test": bins["counts"]})

    @property
    def learning(self) -> pd.DataFrame:
        history = self._fitted.history
        return pd.DataFrame({"epoch": np.arange(1, len(history) + 1), "training_rmse": history})

    @cached_property
    def workers(self) -> pd.DataFrame:
        return members.loads(self._fitted).reset_index()

    @property
    def stages(self) -> pd.DataFrame:
        return pd.DataFrame(self._fitted.seconds.items(), columns=["stage", "seconds"])

    # Figures

    @cached_property
    def drawing(self) -> tree_plots.Drawing:
        return tree_plots.Drawing.of(self._fitted.partition)

    def plot_tree(self, legend: bool = True) -> Plot:
        """The spanning tree, coloured by community. Its twigs are Louvain's groups."""
        return tree_plots.tree_plot(self.drawing, self.labels if legend else None)

    def plot_tree_by_community(self) -> Plot:
        return tree_plots.tree_panels(self.drawing, self._fitted.settings.communities)

    def plot_heat_map(self, rows: int = 20) -> Plot:
        """Communities by the tags that divide them most; without tags, by such items."""
        kind, lifts = (
            ("tag", self._tag_lifts) if len(self._tag_lifts) else ("item", self._item_lifts)
        )
        shown = lifts[lifts["community"] < community_plots.MOST_COMMUNITIES]
        table = self._telling(self._by_community(shown, kind), rows)
        if kind == "item":
            table.index = item_names(self._fitted, table.index.to_numpy())
        title, meaning = f"The {kind}s that divide the communities", "Rating above everyone else's"
        return community_plots.heat_map(table, title, meaning)

    def plot_tag_factors(self, rows: int = 20) -> Plot:
        table = self._telling(self.tag_factors, rows)
        return community_plots.heat_map(table, "Each community's tag factors", "Mean factor")

    def plot_held_out(self) -> Plot:
        return community_plots.held_out_plot(self._tested().held_out, self.decimals + 1)

    def plot_stability(self) -> Plot:
        return community_plots.stability_plot(self._tested().stability)

    def plot_learning(self) -> Plot:
        curves = {"Training": self.learning}
        if self.evaluation is None:
            return model_plots.learning_curves(curves)
        final, baseline = self.evaluation["rmse"], self.evaluation["baseline"]["rmse"]
        levels = {"Test, at the end": final, "Test, biases alone": baseline}
        return model_plots.learning_curves(curves, levels)

    def plot_errors(self) -> Plot:
        self._rmse()
        return model_plots.error_plot(self.error_histogram)

    def plot_error_by_activity(self) -> Plot:
        return model_plots.activity_plot(self.error_by_activity, self._rmse(), self.decimals + 1)

    def plot_error_by_community(self) -> Plot:
        return model_plots.community_error_plot(self.communities, self._rmse(), self.decimals + 1)

    def plot_load(self) -> Plot:
        return model_plots.load_plot(self.workers)

    def plot_stages(self) -> Plot:
        return model_plots.stage_plot(self.stages)

    def write_report(self, path: PathLike, users: Any = ()) -> None:
        """Write all of this as one HTML page, with a section for each of `users`."""
        write_page(self, user_path(path), listed(users))

    @cached_property
    def _sums(self) -> pd.DataFrame:
        return opinions.item_sums(self._fitted)

    @cached_property
    def _item_lifts(self) -> pd.DataFrame:
        return opinions.item_lifts(self._fitted, self._sums)

    @cached_property
    def _tag_lifts(self) -> pd.DataFrame:
        return opinions.tag_lifts(self._fitted, self._sums)

    @cached_property
    def _centrality(self) -> pd.DataFrame:
        return members.centrality(self._fitted)

    @cached_property
    def _everyone(self) -> Overlaps:
        scores = opinions.standard_scores(self._fitted)
        return user_network(scores, self._fitted.partition.item_biases, "centred")

    def _by_community(self, lifts: pd.DataFrame, key: str) -> pd.DataFrame:
        return lifts.pivot(index=key, columns="community", values="lift").fillna(0.0)

    def _telling(self, table: pd.DataFrame, rows: int) -> pd.DataFrame:
        sizes = np.bincount(self._fitted.partition.community)[table.columns]
        return community_plots.telling_rows(table, sizes, ListOptions(rows).n)

    def _measured(self, name: str, *keys: str) -> pd.DataFrame:
        rows = self.evaluation[name] if self.evaluation else []
        return pd.DataFrame(rows, columns=[*keys, "n_test", "rmse", "mae"])

    def _only(self, table: pd.DataFrame, community: int | None) -> pd.DataFrame:
        count = self._fitted.settings.communities
        if community is not None and community not in range(count):
            raise InputError(f"There is no community {community!r}: they are 0 to {count - 1}.")
        return table if community is None else table[table["community"] == community]

    def _tested(self) -> Validity:
        if self.validity is None:
            raise InputError(f"That needs two communities and {FEWEST_RATINGS} ratings at least.")
        return self.validity

    def _rmse(self) -> float:
        if self.evaluation is None:
            raise InputError("This model has not been scored: use cdmf.inspect(model, test=...).")
        return self.evaluation["rmse"]


def _unseen(model: CDMF, test: Any) -> pd.DataFrame:
    """Ratings that the model learned from would flatter it."""
    table, ratings = read_ratings(test), model.fitted_.ratings
    codes = ratings.users.lookup(table["user"]), ratings.items.lookup(table["item"])
    seen = ratings.positions(*codes) >= 0
    if seen.all():
        raise InputError("The model learned from every one of these test ratings. Give others.")
    if seen.any():
        log.warning(
            f"The model learned from {seen.sum():,} of the test ratings; they are left out."
        )
    return table[~seen]
