"""The estimator: cdmf's Python interface, in the users' own ids."""

import os
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cdmf.data.ratings import Ratings
from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.items import companion_items, read_items
from cdmf.data.reading.ratings import rating_table
from cdmf.errors import InputError
from cdmf.model import pipeline
from cdmf.model.card import summary_card
from cdmf.model.fitted import Fitted
from cdmf.model.storage import load_model, save_model
from cdmf.options import refuse_unknown
from cdmf.settings import Settings
from cdmf.threads import available_threads
from cdmf.training.engines.choose import open_engine
from cdmf.training.resources import Resources


class CDMF:
    """Learns from ratings to predict ratings and recommend items.

    Keywords are the settings of `cdmf run`, with underscores. One that is unset follows the
    preset, else the solver (fpsg) and the data.
    """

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
        model._fitted = fitted
        return model

    def get_params(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __repr__(self) -> str:
        given = {name: value for name, value in self.get_params().items() if value is not None}
        return f"CDMF({', '.join(f'{name}={value!r}' for name, value in given.items())})"

    def _repr_html_(self) -> str | None:
        return summary_card(self._fitted) if hasattr(self, "_fitted") else None

    def fit(self, ratings: Any, items: Any = None) -> Self:
        """Learn afresh from a DataFrame, a SciPy sparse matrix or a file.

        `items` is a table or file of titles and tags.
        """
        params = self.get_params()
        refuse_unknown(params, Settings.names() + Resources.names())
        settings, resources = Settings.pick(params), Resources.pick(params)
        encoded = Ratings.from_table(rating_table(ratings, ReadOptions()), self._threads)
        items = companion_items(ratings) if items is None else items
        details = None if items is None else read_items(items)
        with open_engine(resources) as engine:
            self._fitted = pipeline.fit(encoded, details, settings, engine)
        return self

    @property
    def fitted_(self) -> Fitted:
        """The model under cdmf's own codes, for cdmf's other modules."""
        if not hasattr(self, "_fitted"):
            raise InputError("This model has not been fitted: call fit first.")
        return self._fitted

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
        return self.fitted_.predict(*self._pair_codes(users, items), self._threads)

    def predict_table(self, users: Any, items: Any) -> pd.DataFrame:
        """As `predict`, with columns that say whether each id had ratings to learn from."""
        codes = self._pair_codes(users, items)
        known_user, known_item = self.fitted_.known(*codes)
        pairs = {"user": users, "item": items}
        given = {name: x if np.isscalar(x) else pd.Index(x) for name, x in pairs.items()}
        rating = self.fitted_.predict(*codes, self._threads)
        return pd.DataFrame(
            given | {"rating": rating, "known_user": known_user, "known_item": known_item}
        )

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        save_model(self.fitted_, Path(folder).expanduser(), overwrite)

    @property
    def _threads(self) -> int:
        return Resources(threads=self.threads).threads or available_threads()

    def _pair_codes(self, users: Any, items: Any) -> tuple[np.ndarray, np.ndarray]:
        ratings = self.fitted_.ratings
        user_codes = ratings.users.lookup([users] if np.isscalar(users) else users)
        item_codes = ratings.items.lookup([items] if np.isscalar(items) else items)
        if np.isscalar(users):
            user_codes = np.repeat(user_codes, len(item_codes))
        elif np.isscalar(items):
            item_codes = np.repeat(item_codes, len(user_codes))
        if len(user_codes) != len(item_codes):
            raise InputError(f"There are {len(user_codes)} users but {len(item_codes)} items.")
        return user_codes, item_codes


def load(folder: str | os.PathLike[str]) -> CDMF:
    """Open a model that `save` or `cdmf run` wrote."""
    return CDMF.of(load_model(Path(folder).expanduser()))
