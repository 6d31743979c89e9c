"""The estimator: cdmf's Python interface, in the users' own ids."""

import copy
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cdmf.data.ratings import Ratings
from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.items import companion_items, read_items
from cdmf.data.reading.ratings import rating_table, read_own_ratings
from cdmf.errors import InputError
from cdmf.model import pipeline
from cdmf.model.card import summary_card
from cdmf.model.derived import Derived
from cdmf.model.explaining import Explanation, explain
from cdmf.model.exporting import export
from cdmf.model.fitted import Fitted
from cdmf.model.guests import Guests, usable_ratings
from cdmf.model.intervals import has_intervals, intervals
from cdmf.model.naming import listed, pair_codes, paired
from cdmf.model.questions import ExplainOptions, ExportOptions, ListOptions, RecommendOptions
from cdmf.model.recommending import allowed_items, recommendations
from cdmf.model.similar import similar_items, similar_users
from cdmf.model.storage import load_model, save_model
from cdmf.model.updating import updated
from cdmf.options import refuse_unknown
from cdmf.paths import user_path
from cdmf.settings import Settings
from cdmf.training.engines.choose import open_engine
from cdmf.training.resources import Resources


class CDMF:
    """Learns from ratings to predict ratings and recommend items.

    Keywords are the settings of `cdmf run`, with underscores. One that is unset follows the
    preset, else the solver (fpsg) and the data.
    """

    _guests: Guests | None = None

    def __init__(
        self,
        solver: str | None = None,
        preset: str | None = None,
        communities: int | None = None,
        seed: int = 0,
        threads: int | None = None,
        ray: str | None = None,
        **settings: Any,
    ) -> None:
        self.solver = solver
        self.preset = preset
        self.communities = communities
        self.seed = seed
        self.threads = threads
        self.ray = ray
        vars(self).update(settings)

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        """The estimator around a finished fit."""
        model = cls(**fitted.settings.given())
        model._become(fitted)
        return model

    def get_params(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __repr__(self) -> str:
        given = {name: value for name, value in self.get_params().items() if value is not None}
        return f"CDMF({', '.join(f'{name}={value!r}' for name, value in given.items())})"

    def _repr_html_(self) -> str | None:
        return summary_card(self.fitted_) if hasattr(self, "_fitted") else None

    def fit(self, ratings: Any, items: Any = None) -> Self:
        """Learn afresh from a DataFrame, a SciPy sparse matrix or a file.

        `items` is a table or file of titles and tags.
        """
        params = self.get_params()
        refuse_unknown(params, Settings.names() + Resources.names())
        settings, resources = Settings.pick(params), Resources.pick(params)
        encoded = Ratings.from_table(rating_table(ratings, ReadOptions()), self.threads_)
        details = _details(ratings, items)
        with open_engine(resources) as engine:
            self._become(pipeline.fit(encoded, details, settings, engine))
        return self

    @property
    def fitted_(self) -> Fitted:
        """The model under cdmf's own codes, for cdmf's other modules."""
        return self._model_of(None)

    @property
    def settings_(self) -> dict[str, Any]:
        """The settings that training used, defaults included."""
        return self.fitted_.settings.given()

    @property
    def communities_(self) -> pd.DataFrame:
        """Each user's community, count of ratings, and fine group if they were in the network."""
        ratings, partition = self.fitted_.ratings, self.fitted_.partition
        table = pd.DataFrame({"user": ratings.users.ids, "community": partition.community})
        groups = pd.Series(partition.tree.groups, partition.tree.users, dtype="Int32")
        return table.assign(ratings=ratings.user_counts[:-1], group=groups)

    def predict(self, users: Any, items: Any) -> np.ndarray:
        """The rating for each pair. Either side may be one id, which pairs with all the others."""
        users, items = paired(users, items)
        fitted = self._model_of(users)
        return fitted.predict(*pair_codes(fitted, users, items), self.threads_)

    def predict_table(self, users: Any, items: Any, coverage: float | None = None) -> pd.DataFrame:
        """As `predict`, with columns that say whether each id had ratings to learn from.

        A Bayesian model adds `low` and `high`, which hold the rating with the chance `coverage`.
        """
        users, items = paired(users, items)
        fitted = self._model_of(users)
        codes = pair_codes(fitted, users, items)
        known_user, known_item = fitted.known(*codes)
        columns = {"user": users, "item": items, "rating": fitted.predict(*codes, self.threads_)}
        if coverage is not None or has_intervals(fitted):
            columns |= intervals(fitted, *codes, coverage, self.threads_)
        return pd.DataFrame(columns | {"known_user": known_user, "known_item": known_item})

    def recommend(
        self, users: Any = None, n: int = 10, by: str = "blend", **filters: Any
    ) -> pd.DataFrame:
        """The best `n` unrated items for one user, several, or all.

        The columns are user, rank, item, score, rating, title (where known) and known_user, which
        is false for someone who gets the popular list. `by="rating"` ranks by predicted rating
        alone. The filters are `items`, `exclude_items`, `tags` and `exclude_tags`.
        """
        pieces = list(self.recommend_in_pieces(users, n, by, **filters))
        return pieces[0] if len(pieces) == 1 else pd.concat(pieces, ignore_index=True)

    def recommend_in_pieces(
        self, users: Any = None, n: int = 10, by: str = "blend", **filters: Any
    ) -> Iterator[pd.DataFrame]:
        """As `recommend`, a bounded number of rows at a time."""
        users = None if users is None else listed(users)
        fitted, options = self._model_of(users), RecommendOptions(n, by)
        allowed = allowed_items(fitted, **filters)
        return recommendations(fitted, self._derived, users, options, allowed, self.threads_)

    def explain(self, user: Any, item: Any, n: int = 5) -> Explanation:
        """The parts of one prediction, and the user's `n` ratings that count most towards it."""
        return explain(self.fitted_, self._derived, user, item, ExplainOptions(n).n)

    def similar_items(self, item: Any, n: int = 10) -> pd.DataFrame:
        """The items nearest to one, which is given by id or title: rank, item, similarity."""
        return similar_items(self.fitted_, item, ListOptions(n).n)

    def similar_users(self, user: Any, n: int = 10) -> pd.DataFrame:
        """The users nearest in taste to one: rank, user, similarity, community."""
        return similar_users(self.fitted_, user, ListOptions(n).n)

    def community_of(self, users: Any) -> pd.arrays.IntegerArray:
        """Each user's community; missing for an unknown user."""
        users = listed(users)
        fitted = self._model_of(users)
        community = pd.array(np.append(fitted.partition.community, -1), "Int32")
        community[-1] = pd.NA
        return community[fitted.ratings.users.lookup(users)]

    def fold_in(self, ratings: Any) -> Self:
        """A new model that also knows these users. This one and its items are unchanged.

        A table without a user column is that of the user "you".
        """
        host = self.fitted_ if self._guests is None else self._guests.host
        table = usable_ratings(host, read_own_ratings(ratings))
        if self._guests is not None:
            table = pd.concat([self._guests.table, table])
        model = copy.copy(self)
        model._guests = Guests(host, self._derived, table, self.threads_)
        return model

    def update(self, ratings: Any, items: Any = None) -> Self:
        """Learn new users, items and ratings in place, without a refit.

        `items` gives titles and tags. If the update fails, the model is as it was.
        """
        table, details = rating_table(ratings, ReadOptions()), _details(ratings, items)
        self._become(updated(self.fitted_, table, details, self._derived, self.threads_))
        return self

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        save_model(self.fitted_, user_path(folder), overwrite)

    def export(
        self, folder: str | os.PathLike[str], format: str = "parquet", overwrite: bool = False
    ) -> list[Path]:
        """Write factors, biases and communities as parquet, csv or libmf; return the files."""
        return export(self.fitted_, user_path(folder), ExportOptions(format, overwrite))

    @property
    def derived_(self) -> Derived:
        """What questions need beyond `fitted_`, for cdmf's other modules."""
        return self._derived

    @property
    def threads_(self) -> int:
        """How many threads answer questions."""
        return Resources(threads=self.threads).threads_here

    def _become(self, fitted: Fitted) -> None:
        self._fitted, self._derived, self._guests = fitted, Derived(fitted), None

    def _model_of(self, users: pd.Index | None) -> Fitted:
        """A model that is right about these users; about all, for None."""
        if not hasattr(self, "_fitted"):
            raise InputError("This model has not been fitted: call fit first.")
        return self._fitted if self._guests is None else self._guests.model_of(users)


def _details(ratings: Any, items: Any) -> pd.DataFrame | None:
    items = companion_items(ratings) if items is None else items
    return None if items is None else read_items(items)


def load(folder: str | os.PathLike[str], threads: int | None = None) -> CDMF:
    """Open a model that `save` or `cdmf run` wrote."""
    model = CDMF.of(load_model(user_path(folder)))
    model.threads = threads
    return model


def as_model(model: CDMF | str | os.PathLike[str]) -> CDMF:
    if not isinstance(model, CDMF | str | os.PathLike):
        raise InputError(f"Expected a cdmf model or its folder, not a {type(model).__name__}.")
    return model if isinstance(model, CDMF) else load(model)
