import io
import json
from pathlib import Path

import pandas as pd
import pytest

import cdmf


@pytest.fixture
def ask(command, small_model):
    """Runs a command on a saved model in m/, and gives its output."""
    small_model.save("m")
    Path("own.csv").write_text("item,rating\n1,5\nSample film 2,1\n3,4\n")
    Path("new.csv").write_text("user,item,rating\n900,1,5\n900,901,2\n1,901,3\n")
    Path("percent.csv").write_text("user,item,rating\n900,1,95\n900,2,20\n")

    def ask(name, *args):
        result = command(name, "m", *args)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    return ask


def table(text):
    return pd.read_csv(io.StringIO(text))


def files(folder="m"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def assert_same(left, right):
    pd.testing.assert_frame_equal(left, right, check_dtype=False)


def test_recommend_says_what_python_says(ask, small_model):
    printed = ask(
        "recommend", "--user", 7, "--user", 999, "-n", 3, "--by", "rating", "--tag", "drama"
    )
    assert_same(table(printed), small_model.recommend([7, 999], 3, "rating", tags="Drama"))


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("all.csv", pd.read_csv),
        ("all.parquet", pd.read_parquet),
        ("all.jsonl", lambda path: pd.read_json(path, lines=True)),
    ],
)
def test_all_users_stream_to_a_file(ask, small_model, monkeypatch, name, read):
    monkeypatch.setattr("cdmf.model.recommending._ROWS_A_PIECE", 500)
    assert ask("recommend", "--out", name) == ""
    assert_same(read(name), small_model.recommend())


def test_new_ratings_get_a_community_and_a_list_and_change_nothing(ask, small_model):
    before, lists = files(), table(ask("recommend", "--ratings", "own.csv"))
    folded = small_model.fold_in("own.csv")
    assert set(lists.pop("community")) == set(folded.community_of("you"))
    assert_same(lists, folded.recommend("you"))
    assert files() == before


def test_similar_takes_an_id_or_a_title(ask, small_model):
    assert_same(table(ask("similar", "--item", "film 149")), small_model.similar_items(149))
    assert_same(table(ask("similar", "--user", 3, "-n", 2)), small_model.similar_users(3, 2))


def test_explain_prints_the_parts_or_json(ask, small_model):
    why = small_model.explain(3, 9)
    assert json.loads(ask("explain", "--user", 3, "--item", 9, "--json")) == why.to_dict()
    printed = ask("explain", "--user", 3, "--item", 9)
    assert all(x in printed for x in (f"{why.rating:.4f}", "taste", why.because["title"][0]))


def test_export_keeps_what_is_there_unless_asked(ask, command):
    paths = ask("export", "--format", "csv").split()
    assert [Path(path).name for path in paths] == ["users.csv", "items.csv", "scale.json"]
    assert command("export", "m", "--format", "csv").exit_code == 2
    assert ask("export", "--format", "csv", "--overwrite").split() == paths


def test_update_saves_in_place_or_elsewhere(ask):
    before = files()
    assert "Added 3 ratings, 1 user and 1 item." in ask("update", "new.csv", "--out", "other")
    assert files() == before
    ask("update", "new.csv")
    assert_same(cdmf.load("m").recommend(900), cdmf.load("other").recommend(900))
    assert "Added 0 ratings" in ask("update", "new.csv")


def test_an_update_that_cannot_be_saved_leaves_the_model_whole(ask, command, monkeypatch):
    def full(*args, **options):
        raise OSError(28, "No space left on device")

    before = files()
    monkeypatch.setattr("numpy.save", full)
    result = command("update", "m", "new.csv")
    assert result.exit_code == 2 and "No space left" in result.stderr and files() == before


def test_a_list_of_formula_ids_can_be_predicted_again(command, small):
    ids = {side: "=" + small.ratings[side].astype(str) for side in ("user", "item")}
    cdmf.CDMF().fit(small.ratings.assign(**ids)).save("m")
    command("recommend", "m", "--user", "=1", "--out", "list.csv")
    lists, again = pd.read_csv("list.csv"), table(command("predict", "m", "list.csv").stdout)
    assert set(lists["user"]) == {"'=1"} and again["known_item"].all()
    assert_same(*(x[["user", "item", "rating"]] for x in (lists, again)))


def test_run_scores_lists_beside_popularity(command, small):
    small.ratings.sample(frac=1, random_state=0).assign(
        timestamp=range(10**9, 10**9 + len(small.ratings))
    ).to_csv("r.csv", index=False)
    printed = command("run", "r.csv", "--top", 5, "--split", "time", "--out", "m").stdout
    ranking = cdmf.load("m").fitted_.evaluation["ranking"]
    assert ranking["n"] == 5 and ranking["ndcg"] > ranking["popularity"]["ndcg"]
    assert "nDCG" in printed and f"{ranking['ndcg']:.4f}" in printed


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("recommend nowhere", "not a cdmf model"),
        ("recommend m -n 0", "must be"),
        ("recommend m --tag Nope", "no tag 'Nope'"),
        ("recommend m --out own.csv", "own.csv exists"),
        ("recommend m --out a.xlsx", "Cannot write .xlsx"),
        ("recommend m --out lists/", "not a folder"),
        ("run --out=", "--out is empty"),
        ("recommend m --ratings nowhere.csv", "nowhere.csv"),
        ("recommend m --ratings percent.csv", "Convert them"),
        ("similar m", "one of --item and --user"),
        ("similar m --item film", "150 titles match"),
        ("explain m --user 999 --item 1", "no user '999'"),
        ("explain m --user 1 --item 999", "no item '999'"),
        ("update m percent.csv", "Convert them"),
        ("update m own.csv", "Cannot find"),
        ("export m --out own.csv", "Cannot write"),
        ("run --top 5 --holdout 0", "--top needs test ratings"),
        ("run --relevant 4", "goes with --top"),
    ],
)
def test_bad_usage_exits_with_2_and_changes_nothing(ask, command, line, message):
    before, result = files("."), command(*line.split())
    assert result.exit_code == 2 and message in result.stderr and not result.stdout
    assert files(".") == before


def test_predict_counts_the_unknown_ids(ask, command):
    notes = command("predict", "m", "new.csv").stderr
    assert "2 of 3 pairs have an unknown user, such as '900'" in notes
    assert "2 of 3 pairs have an unknown item, such as '901'" in notes


def test_a_full_disk_behind_standard_output_is_one_message(ask, command, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("cdmf.data.writing._csv", fail)
    result = command("recommend", "m")
    assert result.exit_code == 1 and "No space left" in result.stderr


@pytest.mark.parametrize("out", [".", "model"])
def test_a_run_can_be_repeated_into_the_folder_of_its_data(command, small, out):
    small.ratings.to_csv("part-1.csv", index=False)
    small.items.to_parquet("movies.parquet")
    assert "items, from 1 to 5" in command("run", ".", "--out", out).stdout
    command("export", out)
    again = command("run", ".", "--out", out, "--overwrite", "--json")
    assert json.loads(again.stdout)["data"]["ratings"] == len(small.ratings)
    assert cdmf.load(out).fitted_.has_titles
    assert "export is of the earlier model" in again.stderr


def test_a_name_may_begin_with_a_tilde(command, small):
    small.ratings.to_csv("./~ratings.csv", index=False)
    assert command("run", "~ratings.csv", "--out", "~no-such-user").exit_code == 0
    assert command("recommend", "~no-such-user", "--out", "~lists.csv").exit_code == 0
    assert Path("~lists.csv").is_file()
