"""Items' titles and tags, under the items' codes."""

import dataclasses
import logging
from typing import Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from cdmf.data.vocabulary import Vocabulary
from cdmf.records import Record

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Catalogue(Record):
    """A row for every item code, the unknown one included; rows without details are blank."""

    titles: pd.Index  # text, or missing
    tag_names: list[str]  # sorted
    tags: sp.csr_array  # items x tags, ones

    @classmethod
    def of(cls, details: pd.DataFrame | None, items: Vocabulary) -> Self:
        """From the result of `read_items`, all of whose ids `items` must know."""
        rows = len(items) + 1
        if details is None:
            return cls(pd.Index([None] * rows, dtype="str"), [], sp.csr_array((rows, 0), dtype="f"))
        details = details.set_axis(items.lookup(details["item"]))
        tagged = details["tags"].explode().dropna()
        columns, names = pd.factorize(tagged, sort=True)
        ones = np.ones(len(tagged), np.float32)
        tags = sp.csr_array((ones, (tagged.index, columns)), shape=(rows, len(names)))
        tags.data[:] = 1  # a tag listed twice was summed
        titles = pd.Index(details["title"].reindex(range(rows)), dtype="str").rename(None)
        return cls(titles, list(names), tags)
