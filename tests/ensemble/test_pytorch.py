from dataclasses import replace

import joblib
import numpy as np
import pytest

from fastcert import CertifiedBaggingClassifier

torch = pytest.importorskip("torch")
nn = torch.nn
from fastcert.ensemble.pytorch import TorchLearner, dataset_arrays  # noqa: E402

X = np.random.default_rng(0).normal(size=(400, 5)).astype(np.float32)
Y = np.where(X[:, 0] > 0, "up", "down")
SHARED = nn.Linear(5, 5)


def network():
    return nn.Sequential(nn.Linear(5, 8, bias=False), nn.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, 2))


def logits(learner, n_members=4, **settings):
    ensemble = CertifiedBaggingClassifier(learner, n_members, **settings).fit(X, Y)
    return np.array([member.decision_function(X) for member in ensemble.estimators_])


@pytest.mark.parametrize(
    "device",
    ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))],
)
def test_a_data_set_trains_members_that_learn_and_repeat(device):
    data = torch.utils.data.TensorDataset(torch.tensor(X), torch.tensor(X[:, 0] > 0).long())
    inputs, labels = dataset_arrays(data)
    learner = TorchLearner(network, 60, learning_rate=0.05, device=device)
    assert CertifiedBaggingClassifier(learner, 5).fit(inputs, labels).score(*data.tensors) > 0.95
    assert np.array_equal(logits(learner), logits(learner))


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_a_stack_trains_each_member_as_it_would_train_alone(optimizer):
    learner = TorchLearner(network, 20, optimizer=optimizer, weight_decay=0.01)
    assert learner.stack_size(X) > 1
    np.testing.assert_allclose(logits(learner), logits(replace(learner, stack=1)), atol=1e-4)


def test_a_network_that_cannot_be_vectorised_trains_alone():
    class Branching(nn.Linear):
        def forward(self, x):
            return super().forward(x if x.sum() > -1e9 else -x)

    learner = TorchLearner(lambda: Branching(5, 2), 40, learning_rate=0.1)
    assert learner.stack_size(X) == 1
    assert CertifiedBaggingClassifier(learner, 3).fit(X, Y).score(X, Y) > 0.9


def test_threads_do_not_share_a_random_stream():
    learner = TorchLearner(lambda: nn.Sequential(nn.Dropout(), network()), 20, stack=1)
    with joblib.parallel_config(backend="threading"):
        assert np.array_equal(logits(learner, n_jobs=2), logits(learner))


def test_the_callers_random_state_and_threads_are_left_alone():
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    logits(TorchLearner(network, 2))
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads


def test_empty_and_one_class_subsets_vote_for_a_fixed_class():
    votes = [
        CertifiedBaggingClassifier(member, 7, classes=["down", "up"]).fit(X[:1], Y[:1]).votes(X)
        for member in (TorchLearner(network, 2), None)
    ]
    assert np.array_equal(*votes)


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (TorchLearner(lambda: nn.Linear(5, 3)), r"shape \(3,\) for each row, but there are 2 classes"),
        (TorchLearner(lambda: nn.Sequential(SHARED, network())), "new layers each time"),
        (TorchLearner(network()), "not a network"),
        (TorchLearner(network, steps=0), "steps must be"),
        (TorchLearner(network, optimizer="lbfgs"), "optimizer must be"),
        (TorchLearner(network, device="tpu"), "cpu or cuda"),
    ],
)
def test_bad_learners_are_refused(learner, message):
    with pytest.raises(ValueError, match=message):
        logits(learner)
