import statistics

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import cdmf


def with_residuals(ratings):
    """Each rating less the mean and both biases, as the documentation defines them."""
    left = ratings["rating"] - ratings["rating"].mean()
    for key in "item", "user":
        groups = left.groupby(ratings[key])
        left = left - groups.transform("sum") / (groups.transform("size") + 4)
    return ratings.assign(residual=left)


def test_the_table_of_communities_matches_pandas(planted):
    look, train, test, _ = planted
    community = look.model.communities_.set_index("user")["community"]
    groups, table = train.groupby(train["user"].map(community)), look.communities
    users, items = groups["user"].nunique(), groups["item"].nunique()
    assert table["users"].tolist() == users.tolist()
    assert table["ratings"].tolist() == groups.size().tolist()
    np.testing.assert_allclose(table["density"], groups.size() / (users * items))
    np.testing.assert_allclose(table["mean_rating"], groups["rating"].mean())
    squares = (look.model.predict(test["user"], test["item"]) - test["rating"]) ** 2
    np.testing.assert_allclose(
        table["rmse"], squares.groupby(test["user"].map(community)).mean() ** 0.5
    )
    assert (
        look.error_histogram["n_test"].sum() == look.error_by_activity["n_test"].sum() == len(test)
    )


def test_modularity_shares_sum_to_that_of_networkx(small_model):
    look = cdmf.inspect(small_model)
    tree = look.tree()
    parts = nx.utils.groups(nx.get_node_attributes(tree, "community")).values()
    assert look.communities["modularity"].sum() == pytest.approx(
        nx.community.modularity(tree, parts)
    )


def test_lending_evens_the_load_and_copying_does_not_move_anyone(small, small_model):
    workers = cdmf.inspect(small_model).workers
    assert workers["lent"].sum() == workers["received"].sum() > 0
    assert workers["ratings"].sum() == len(small.ratings)
    isolated = cdmf.CDMF(communities=3, isolated=True, epochs=1).fit(small.ratings)
    table = cdmf.inspect(isolated).communities
    assert (table["lent"] + table["received"] == 240 // 4).all()


@pytest.mark.parametrize("count", [4, 8])
def test_labels_name_the_planted_tastes(count):
    ratings, items, groups = cdmf.sample()
    model = cdmf.CDMF(communities=count, epochs=1).fit(ratings, items)
    look = cdmf.inspect(model)
    tastes = model.communities_.merge(groups).groupby("community")["taste"].agg(statistics.mode)
    assert [set(label.split(" & ")) for label in look.labels] == [
        set(taste.split(" & ")) for taste in tastes
    ]
    assert ("only 4 distinct tastes" in repr(look)) == (count == 8)


def test_lifts_follow_their_formula(planted):
    look, train, _, sample = planted
    rows = with_residuals(train).merge(look.model.communities_).merge(sample.items).explode("tags")
    item, tag = look.items(2).iloc[0], look.tags(2).iloc[-1]
    assert (item["opinion"], tag["opinion"]) == ("likes", "dislikes")
    of_item = rows[rows["item"] == item["item"]].drop_duplicates("user")
    for found, rated, pull in (item, of_item, 25), (tag, rows[rows["tags"] == tag["tag"]], 100):
        own, rest = rated[rated["community"] == 2], rated[rated["community"] != 2]
        n = len(own) * len(rest) / len(rated)
        lift = (own["residual"].mean() - rest["residual"].mean()) * n / (n + pull)
        expected = len(own), own["rating"].mean(), rest["rating"].mean(), lift
        assert tuple(found[["ratings", "mean", "others_mean", "lift"]]) == pytest.approx(
            expected, 1e-4
        )


def test_one_rating_cannot_top_a_list(small):
    extreme = pd.DataFrame({"user": range(1, 5), "item": 999, "rating": [500, 1, 1, 1]})
    model = cdmf.CDMF(communities=8, epochs=1).fit(pd.concat([small.ratings, extreme]))
    assert 999 not in cdmf.inspect(model).items(n=1000)["item"].tolist()


def test_central_users_have_their_communitys_taste(planted):
    look, *_, sample = planted
    central = look.central_users(n=10).merge(sample.groups)
    assert len(central) == 40 and (central.groupby("community")["taste"].nunique() == 1).all()
    assert central["ratings"].min() > look.model.communities_["ratings"].median()


def test_a_users_view(planted):
    look, train, _, sample = planted
    view, own = look.user("7", n=4), train[train["user"] == 7]
    taste = sample.groups.set_index("user")["taste"]
    assert view.user == 7 and set(view.label.split(" & ")) == set(taste[7].split(" & "))
    assert sorted(view.history["item"]) == sorted(own["item"])
    assert view.history["rating"].is_monotonic_decreasing
    assert (taste[view.neighbours["user"]] == taste[7]).all() and len(view.neighbours) == 4
    closest = view.neighbours.iloc[0]
    assert closest["shared_items"] == len(
        own.merge(train[train["user"] == closest["user"]], on="item")
    )
    assert view.recommendations["item"].tolist() == look.model.recommend(7, 4)["item"].tolist()
    assert view.recommendations["reason"].str.match(r"Gave [45] to Sample film \d+\. Their").all()


def test_the_network_holds_the_tree_and_is_spanned_by_it(small_model):
    look = cdmf.inspect(small_model)
    tree, some, every = look.tree(), look.network(3), look.network(None)
    assert nx.is_tree(tree) and set(tree) == set(small_model.communities_["user"])
    assert all(some.has_edge(*edge) for edge in tree.edges)
    assert len(tree.edges) < len(some.edges) < len(every.edges)
    assert nx.maximum_spanning_tree(every).size("weight") == pytest.approx(tree.size("weight"))


def test_graphml_keeps_text_as_text(awkward, tmp_path):
    look = cdmf.inspect(awkward[1])
    look.write_graphml(tmp_path / "tree.graphml")
    read, tree = nx.read_graphml(tmp_path / "tree.graphml"), look.tree()
    assert dict(read.nodes(data=True)) == {
        user.replace("\x07", "\\x07"): data for user, data in tree.nodes(data=True)
    }
    assert read.size("weight") == pytest.approx(tree.size("weight"))


def test_a_folder_gives_what_the_model_gave(small_model, tmp_path):
    small_model.save(tmp_path)
    pd.testing.assert_frame_equal(cdmf.inspect(tmp_path).items(), cdmf.inspect(small_model).items())


def test_ratings_that_the_model_learned_from_are_not_scored(planted):
    look, train, test, _ = planted
    assert cdmf.inspect(look.model, pd.concat([train[:500], test])).evaluation == look.evaluation
    with pytest.raises(cdmf.InputError, match="learned from every one"):
        cdmf.inspect(look.model, train)


def test_tag_factors_show_the_planted_tastes(small):
    look = cdmf.inspect(cdmf.CDMF("qgscd", communities=4).fit(small.ratings, small.items))
    for number, label in enumerate(look.labels):
        assert set(look.tag_factors[number].nlargest(2).index) == set(label.split(" & "))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda look: look.items(8), "they are 0 to 7"),
        (lambda look: look.central_users(-1), "no community -1"),
        (lambda look: look.tags(n=0), "n must be"),
        (lambda look: look.user("nobody"), "no user 'nobody'"),
        (lambda look: look.plot_errors(), "has not been scored"),
        (lambda look: look.tag_factors, "Only qgscd"),
        (lambda look: cdmf.inspect(look.communities), "not a DataFrame"),
        (lambda look: cdmf.inspect(cdmf.CDMF()), "has not been fitted"),
    ],
)
def test_bad_questions_get_clear_errors(small_model, ask, message):
    with pytest.raises(cdmf.InputError, match=message):
        ask(cdmf.inspect(small_model))


def test_a_notebook_shows_a_summary_of_the_model(small, small_model):
    card = small_model._repr_html_()
    assert f"{len(small.ratings):,} ratings by 240 users" in card and "8 exchanging" in card
    assert cdmf.CDMF()._repr_html_() is None
