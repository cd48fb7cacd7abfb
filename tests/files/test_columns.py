import numpy as np
import pandas as pd
import pytest

from fastcert.votes import as_ballots

rng = np.random.default_rng(0)
LABELS = rng.integers(3, size=30)
VOTES = np.where(rng.random((30, 3)) < 0.7, LABELS[:, None], rng.integers(3, size=(30, 3)))
NUMBERED = pd.DataFrame(VOTES).add_prefix("m")
FREE = pd.DataFrame(VOTES, columns=["knn", "svm", "tree"])
LONG = NUMBERED.assign(truth=LABELS).reset_index(names="s").melt(["s", "truth"], var_name="g", value_name="v")


@pytest.mark.parametrize(
    ("frame", "extra"),
    [
        (NUMBERED, ["annotator1", "annotator2"]),
        (NUMBERED, ["is_spam"]),
        (NUMBERED, ["final"]),
        (NUMBERED, ["label2"]),
        (FREE, ["ensemble", "final"]),
        (FREE, ["annotator"]),
        (FREE, ["noisy_label"]),
        (FREE, ["rater_1", "rater_2"]),
    ],
)
def test_a_column_in_doubt_is_refused_until_an_option_settles_it(frame, extra):
    whole = frame.assign(label=LABELS, **dict.fromkeys(extra, LABELS[::-1]))
    with pytest.raises(ValueError, match="--columns"):
        as_ballots(whole)
    for options in ({"columns": list(frame)}, {"ignore": extra}):
        ballots = as_ballots(whole, **options)
        assert (ballots.votes.tolist(), ballots.labels.tolist()) == (VOTES.tolist(), LABELS.tolist())
        assert repr(extra[-1]) in ballots.provenance.reading[-1]
    assert as_ballots(whole, columns=[*frame, *extra]).n_members == 3 + len(extra)


def test_the_reading_names_every_member_with_a_name_of_its_own():
    frame = FREE.assign(is_spam=LABELS, fold=1, species=LABELS, file=[f"{i}.png" for i in range(30)])
    ballots = as_ballots(frame, label_column="species")
    assert ballots.provenance.reading == (
        "The members are the 4 columns 'knn', 'svm', 'tree', 'is_spam'.",
        "The labels are the column 'species'.",
        "Left out, as neither members nor labels: 'fold', 'file'.",
    )
    assert ballots.ids[3] == "3.png"


def test_members_come_in_the_order_given_and_an_index_gives_ids():
    ballots = as_ballots(NUMBERED.assign(label=LABELS)[5:], columns=["m2", "*"])
    assert ballots.votes.tolist() == VOTES[5:, [2, 0, 1]].tolist()
    assert ballots.ids.tolist() == list(range(5, 30))


def test_a_first_member_that_guesses_among_many_classes_is_not_dropped():
    votes = np.column_stack([rng.permutation(1000)[:30], *[np.arange(1000, 1030)] * 4])
    with pytest.raises(ValueError, match="could be a member"):
        as_ballots(pd.DataFrame(votes))


def test_a_few_rows_say_nothing_against_a_named_member():
    frame = pd.DataFrame([[7, 1, 1], [8, 2, 2], [9, 3, 3]])
    assert as_ballots(frame.add_prefix("m")).n_members == 3
    with pytest.raises(ValueError, match="could be a member"):
        as_ballots(frame.map(lambda vote: "abcdefghij"[vote]))


@pytest.mark.parametrize("form", [LONG, LONG.sample(frac=1, random_state=0), LONG[["s", "g", "v"]][1:]])
def test_a_long_table_is_not_taken_for_a_wide_one(form):
    for votes in (form, form.assign(g=form.g.factorize()[0]).to_numpy()):
        with pytest.raises(ValueError, match="--long"):
            as_ballots(votes)


def test_a_long_table():
    ballots = as_ballots(LONG.sort_values(["g", "v"]), long=["s", "g", "v"])
    assert (ballots.votes.tolist(), ballots.labels.tolist()) == (VOTES.tolist(), LABELS.tolist())
    assert ballots.ids.tolist() == list(range(30))
    ballots = as_ballots(LONG[1:], long=["s", "g", "v"], abstain=np.nan)
    assert np.argwhere(ballots.votes == ballots.abstain).tolist() == [[0, 0]]


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (LONG[1:], {"long": "s,g,v"}, "89 votes for 30 samples by 3 members"),
        (pd.concat([LONG, LONG[4:5]]), {"long": "s,g,v"}, "'m0' votes twice on sample '4'"),
        (LONG.assign(truth=range(90)), {"long": "s,g,v"}, "has two labels"),
        (LONG, {"long": "s,g"}, "three columns"),
        (pd.DataFrame({"id": [1, 1, 2, 2], "vote": 0}), {}, "--long"),
        (FREE, {"columns": ["m*"]}, "nothing in it is named 'm\\*'; it has 'knn'"),
        (FREE.set_axis(["pred", "pred.1", "pred.2"], axis=1), {}, "'pred' has namesakes"),
        (VOTES, {"columns": ["m*"]}, "for tables"),
    ],
)
def test_a_bad_table_names_the_cause(frame, options, cause):
    with pytest.raises(ValueError, match=cause):
        as_ballots(frame, **options)
