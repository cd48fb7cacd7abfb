import tracemalloc

import numpy as np
import pandas as pd
import pytest

from fastcert.files.limits import MAX_MEMBERS
from fastcert.votes import TransposedWarning, as_ballots

VOTES = np.array([[2, 2, 0, 1], [0, 1, 1, 1], [0, 0, 0, 2]])
LABELS = np.array([2, 1, 1])
NAMES = np.array(["ant", "bee", "cat"])


@pytest.mark.parametrize(
    "form",
    [
        VOTES.tolist(),
        *(VOTES.astype(dtype) for dtype in ("i1", "u1", ">i4", ">u2", "u8", "f2", ">f8", object, str, bytes)),
        np.asfortranarray(VOTES, np.uint8),
        np.repeat(VOTES, 2, axis=1).astype(np.uint8)[:, ::2],
        np.ma.masked_array(VOTES),
        np.eye(3)[VOTES],
        np.eye(3, dtype=bool)[VOTES],
        np.where(np.eye(3)[VOTES], 0, -np.inf).astype(">f4"),
        pd.DataFrame(VOTES),
        pd.DataFrame(VOTES, dtype="Int64"),
        pd.DataFrame(VOTES, columns=["vote"] * 4),
        pd.DataFrame(VOTES).astype("category"),
        pd.DataFrame(VOTES).add_prefix("m").reset_index(),
    ],
)
def test_every_form_gives_the_same_indices(form):
    ballots = as_ballots(form, LABELS[:, None].astype(float))
    assert ballots.votes.tolist() == VOTES.tolist()
    assert ballots.votes.dtype == np.uint8
    assert ballots.votes.flags.c_contiguous
    assert ballots.labels.tolist() == LABELS.tolist()
    assert ballots.labels.dtype == np.int64
    assert (ballots.n_samples, ballots.n_members, ballots.classes, ballots.scores) == (3, 4, None, None)


def test_tensors():
    torch = pytest.importorskip("torch")
    scores = torch.eye(3, requires_grad=True)[torch.tensor(VOTES)]
    for form in (torch.tensor(VOTES), scores, scores.bfloat16()):
        assert as_ballots(form, torch.tensor(LABELS)).votes.tolist() == VOTES.tolist()


def test_bytes_and_kept_scores_are_not_copied():
    votes, scores = VOTES.astype(np.uint8), np.eye(3)[VOTES]
    assert as_ballots(votes).votes is votes
    assert as_ballots(scores, keep_scores=True).scores is scores


def test_ballots_pass_through():
    ballots = as_ballots(NAMES[VOTES])
    assert as_ballots(ballots) is ballots
    assert as_ballots(ballots, NAMES[LABELS]).labels.tolist() == LABELS.tolist()
    with pytest.raises(ValueError, match="already have their class order"):
        as_ballots(ballots, classes=NAMES[::-1])


def test_scores_are_reduced_in_chunks_with_ties_to_the_smaller_class():
    scores = np.broadcast_to(np.array([0, 1, 1, 0], ">f8"), (20_000, 100, 4))
    tracemalloc.start()
    votes = as_ballots(scores).votes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (votes == 1).all()
    assert peak < scores.nbytes / 3


def test_more_than_256_classes():
    assert as_ballots([[0, 255]]).votes.dtype == np.uint8
    assert as_ballots([[256, 65_535]]).votes.tolist() == [[256, 65_535]]
    assert as_ballots(np.eye(300)[None]).votes.tolist() == [list(range(300))]


@pytest.mark.parametrize("form", [NAMES[VOTES], NAMES[VOTES].astype(bytes), pd.DataFrame(NAMES[VOTES])])
def test_names_are_sorted_unless_listed(form):
    ballots = as_ballots(form, NAMES[LABELS])
    assert (ballots.classes, ballots.votes.tolist()) == (("ant", "bee", "cat"), VOTES.tolist())
    ballots = as_ballots(form, NAMES[LABELS], classes=NAMES[::-1])
    assert ballots.votes.tolist() == (2 - VOTES).tolist()
    assert ballots.labels.tolist() == (2 - LABELS).tolist()


def test_a_class_seen_only_in_the_labels_is_a_rival():
    assert as_ballots([["b"], ["b"]], ["a", "b"]).votes.tolist() == [[1], [1]]


def test_strings_name_the_indices_and_numbers_match_by_value():
    assert as_ballots([[0, 1, 1]], classes=["1", "0"]).votes.tolist() == [[0, 1, 1]]
    assert as_ballots([[0, 1, 1]], classes=[1, 0]).votes.tolist() == [[1, 0, 0]]
    ballots = as_ballots([[-1.0, 10**9]], [-1], classes=[10**9, -1])
    assert (ballots.votes.tolist(), ballots.labels.tolist()) == ([[1, 0]], [1])


def test_listing_the_classes_allows_names_that_look_wrong():
    assert as_ballots([["1", "2+", "NA"]], classes=["NA", "1", "2+"]).votes.tolist() == [[1, 2, 0]]


@pytest.mark.parametrize("dtype", ["i2", "u2", "i4", "u4", "i8", "u8", ">i8"])
@pytest.mark.parametrize("place", [0, 4095, 4096, 9999])
def test_one_wide_vote_is_never_cut_down(dtype, place):
    votes = np.zeros((100, 100), dtype)
    for value in (255, 256, np.iinfo(dtype).max, np.iinfo(dtype).min):
        votes.flat[place] = value
        if 0 <= value < 65_536:
            assert (as_ballots(votes).votes == votes).all()
        else:
            with pytest.raises(ValueError, match=rf"votes\[{place // 100}, {place % 100}\] is {value}"):
                as_ballots(votes)


def test_votes_and_labels_go_by_one_rule():
    ballots = as_ballots([[1, 2], [2, 2]], np.array([2, "other"], object), classes=[1, 2, "other"])
    assert (ballots.votes.tolist(), ballots.labels.tolist()) == ([[0, 1], [1, 1]], [1, 2])
    for classes in ([True, False], ["True", "False"]):
        ballots = as_ballots([[True, False]], [False], classes=classes)
        assert (ballots.votes.tolist(), ballots.labels.tolist()) == ([[0, 1]], [1])
    assert as_ballots([[True, False]], classes=["no", "yes"]).votes.tolist() == [[1, 0]]
    assert as_ballots([[2**60, 2**60 + 1]], classes=[2**60 + 1, 2**60]).votes.tolist() == [[1, 0]]


@pytest.mark.parametrize("mark", [-1, 255, 999, np.nan, "none", ""])
def test_abstentions(mark):
    cells = NAMES[VOTES].astype(object) if isinstance(mark, str) else VOTES
    ballots = as_ballots(np.where(np.eye(3, 4), mark, cells), abstain=mark)
    assert (ballots.votes.tolist(), ballots.abstain) == (np.where(np.eye(3, 4), 3, VOTES).tolist(), 3)
    if not isinstance(mark, str):
        scores = np.where(np.eye(3, 4)[..., None], mark, np.eye(3)[VOTES])
        ranked = as_ballots(scores, abstain=mark, keep_scores=True)
        assert (ranked.votes.tolist(), ranked.abstain) == (ballots.votes.tolist(), 3)
        assert not np.isnan(ranked.scores).any()


def test_an_abstention_is_past_every_class():
    ballots = as_ballots([[0, -1]], abstain=-1)
    assert (ballots.votes.tolist(), ballots.abstain) == ([[0, 2]], 2)
    for other in (as_ballots(ballots, [255]), as_ballots([[0, -1]], [255], abstain=-1)):
        assert (other.votes.tolist(), other.abstain) == ([[0, 256]], 256)


def ensemble(n_samples, n_members, n_known=10):
    """Members that are mostly right if the class is among those that they know."""
    rng = np.random.default_rng(0)
    labels, first = rng.integers(10, size=n_samples), rng.integers(10, size=n_members)
    guesses = (first + rng.integers(n_known, size=(n_samples, n_members))) % 10
    right = ((labels[:, None] - first) % 10 < n_known) & (rng.random(guesses.shape) < 0.7)
    return np.where(right, labels[:, None], guesses), labels


@pytest.mark.filterwarnings("error")
def test_many_weak_members_do_not_look_transposed():
    assert as_ballots(*ensemble(1000, 1000, n_known=2)).n_members == 1000
    assert as_ballots(ensemble(1000, 1000, n_known=3)[0]).n_members == 1000
    assert as_ballots(ensemble(500, 2000)[0]).n_members == 2000


@pytest.mark.parametrize(("n_members", "share"), [(250, 0.9), (250, 1), (10, 0.7)])
def test_counts_are_not_votes(n_members, share):
    chances = np.eye(10)[np.arange(50) % 10] * share + (1 - share) / 10
    counts = np.random.default_rng(0).multinomial(n_members, chances)
    with pytest.raises(ValueError, match="counts of votes"):
        as_ballots(counts)
    assert as_ballots(counts, axes="samples,members").n_members == 10


@pytest.mark.parametrize("n_members", [4, 10, 50])
@pytest.mark.parametrize("form", ["logits", "probabilities", "one-hot"])
def test_classes_on_the_middle_axis(n_members, form):
    votes = ensemble(200, n_members)[0]
    scores = 4 * np.eye(10)[votes] + np.random.default_rng(0).random((200, n_members, 10))
    if form != "logits":
        scores = np.eye(10)[votes] if form == "one-hot" else scores / scores.sum(axis=2, keepdims=True)
    assert (as_ballots(scores).votes == votes).all()
    with pytest.raises(ValueError, match="--axes samples,classes,members"):
        as_ballots(scores.swapaxes(1, 2))
    assert (as_ballots(scores.swapaxes(1, 2), axes="samples,classes,members").votes == votes).all()


def test_networks_are_averaged():
    scores = [[[[200, 0], [0, 150], [0, 150]]]]
    assert as_ballots(np.uint8(scores), axes="samples,members,networks,classes").votes.tolist() == [[1]]


def test_a_frame_brings_its_labels():
    frame = pd.DataFrame(VOTES).assign(Label=LABELS)
    assert as_ballots(frame).labels.tolist() == LABELS.tolist()
    assert as_ballots(frame, [0, 0, 0]).n_members == 4


def test_transposed_votes_warn():
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=(500, 1))
    votes = np.where(rng.random((500, 500)) < 0.7, truth, rng.integers(10, size=(500, 500)))
    with pytest.warns(TransposedWarning, match="transpose"):
        as_ballots(votes.T, truth)
    with pytest.warns(TransposedWarning, match="10 samples by 500 members"):
        as_ballots(votes.T[:10])


@pytest.mark.parametrize(
    ("votes", "options", "cause"),
    [
        ([0, 1], {}, r"shape \(samples, members\)"),
        (None, {}, r"shape \(samples, members\)"),
        (np.zeros((0, 3)), {}, "empty"),
        ([[0, 1], [0]], {}, "ragged"),
        ([[0, np.nan]], {}, r"votes\[0, 1\] is nan"),
        ([[0, None]], {}, r"votes\[0, 1\] is None, a missing value"),
        ([[0, np.inf]], {}, "inf, past the limit"),
        ([[0], [0.5]], {}, r"votes\[1, 0\] is 0.5, not a whole number"),
        ([[0, -1]], {}, "negative"),
        ([[0, 10**9]], {}, "1000000000, past the limit"),
        ([[0, 10**30]], {}, "past the limit"),
        ([[1j]], {}, "complex"),
        ([[{}]], {}, "class numbers or names"),
        (np.ma.masked_equal(VOTES, 2), {}, "masked"),
        (np.broadcast_to(np.uint8(0), (1, MAX_MEMBERS + 1)), {}, "members are past the limit"),
        (np.broadcast_to(0.0, (10**7, 10**5)), {}, "past the limit of 64 GiB"),
        (np.arange(70_000).astype(str)[:, None], {}, "more distinct values"),
        (np.zeros((2, 2, 1)), {}, "scores need 2 to"),
        ([[[0, 1], [np.nan, 0]]], {}, r"scores\[0, 1\] holds NaN"),
        ([["cat", "Cat "]], {}, "look like one class"),
        ([["a", ""]], {}, "missing"),
        ([["a", "#N/A"]], {}, "missing"),
        ([["1", "one"]], {}, "'one', but other votes are numbers"),
        (VOTES, {"labels": [0, 1]}, "2 labels for 3 samples"),
        (VOTES, {"labels": [0, 1, 1, 0]}, "transpose"),
        (VOTES, {"labels": np.eye(3)}, "one class for each sample"),
        (VOTES, {"labels": [0, -1, 0]}, r"labels\[1\] is -1"),
        (VOTES, {"labels": NAMES}, "a name among class numbers"),
        (NAMES[VOTES], {"labels": LABELS}, "no class in common"),
        (NAMES[VOTES], {"labels": ["ant", None, "cat"]}, "missing"),
        (np.eye(3)[VOTES], {"labels": [0, 1, 3]}, "classes 0 to 2"),
        (np.eye(3)[VOTES], {"classes": ["a", "b"]}, "3 classes, but 2 are named"),
        (VOTES.astype(np.uint8), {"classes": ["a", "b"]}, "numbered 0 to 1"),
        (NAMES[VOTES], {"classes": ["ant", "bee"]}, "'cat', which is not one of the classes"),
        (VOTES, {"classes": ["a", "b", "a"]}, "'a' twice"),
        (VOTES, {"classes": "abc"}, "must be a list"),
        ([[1, 1]], {"labels": ["2"], "classes": ["1", "2", "other"]}, "its name or a position"),
        (VOTES, {"classes": [1, 1.0]}, "twice"),
        (VOTES, {"classes": NAMES, "abstain": 1}, "both a class and an abstention"),
        (NAMES[VOTES], {"classes": NAMES, "abstain": "bee"}, "both a class and an abstention"),
        (VOTES, {"labels": LABELS, "abstain": 1}, r"labels\[1\] is 1, which stands for an abstention"),
        ([[0, np.nan]], {"abstain": -1}, "missing"),
        ([[[0, 1], [np.nan, 0]]], {"abstain": np.nan}, "holds NaN"),
        (VOTES, {"axes": "samples,samples"}, "axes must list"),
        (VOTES, {"axes": "samples,classes,members"}, "3 axes are named"),
        (VOTES, {"keep_scores": True}, "run-off needs each member's ranking"),
        (as_ballots(VOTES), {"keep_scores": True}, "run-off needs each member's ranking"),
    ],
)
def test_bad_input_names_the_cause(votes, options, cause):
    with pytest.raises(ValueError, match=cause):
        as_ballots(votes, **options)
