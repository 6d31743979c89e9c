"""The settings of what a model is asked."""

import dataclasses

from cdmf.options import Options, option

FILTERS = ("items", "exclude_items", "tags", "exclude_tags")


@dataclasses.dataclass(frozen=True)
class ListOptions(Options):
    n: int = option(10, "How many to list.", within=(1, 2**31 - 1))


@dataclasses.dataclass(frozen=True)
class RecommendOptions(ListOptions):
    by: str = option(
        "blend",
        "Rank by how likely the user is to rate an item and to like it, or by predicted rating.",
        choices=("blend", "rating"),
    )


@dataclasses.dataclass(frozen=True)
class ExplainOptions(Options):
    n: int = option(5, "How many of the user's ratings to show.", within=(1, 2**31 - 1))


@dataclasses.dataclass(frozen=True)
class ExportOptions(Options):
    format: str = option(
        "parquet", "Tables, or LIBMF's text model.", choices=("parquet", "csv", "libmf")
    )
    overwrite: bool = option(False, "Replace files that are there.")
