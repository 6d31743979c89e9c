import os

import pandas as pd
import pytest

import cdmf

AWKWARD = ["<script>alert(1)</script>", "$x$", "$\\frac{$", "恐怖片", "دراما", "हिन्दी", 'a"&\x07b']


@pytest.fixture(scope="session")
def require():
    """Skips a test whose tool is missing, except in CI, where it must run."""

    def check(found, what):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
        return found

    return check


@pytest.fixture(scope="session")
def planted():
    """The built-in sample, and an inspection of its four communities with a tenth held out."""
    sample = cdmf.sample()
    test = sample.ratings.sample(frac=0.1, random_state=0)
    train = sample.ratings.drop(test.index)
    look = cdmf.inspect(cdmf.CDMF(communities=4).fit(train, sample.items), test)
    return look, train, test, sample


@pytest.fixture(scope="session")
def awkward(small):
    """Texts that markup, mathtext or a Latin font would spoil; and a model with them everywhere."""

    def spoiled(ids):
        return pd.Series([f"{AWKWARD[n % len(AWKWARD)]}{n}" for n in ids], dtype="str")

    ratings, items, _ = small
    renamed = dict(zip(sorted(set(items["tags"].explode())), AWKWARD, strict=False))
    ratings = ratings.assign(user=spoiled(ratings["user"]), item=spoiled(ratings["item"]))
    items = items.assign(
        item=spoiled(items["item"]),
        title=spoiled(items["item"] + 1000),
        tags=[[renamed.get(tag, tag) for tag in tags] for tags in items["tags"]],
    )
    return AWKWARD, cdmf.CDMF(communities=4).fit(ratings, items)
