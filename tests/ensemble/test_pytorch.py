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


class Projected(nn.Linear):
    stackable = True

    def __init__(self):
        super().__init__(5, 2)
        self.projection = torch.randn(5, 5)


class Scale(nn.Module):
    stackable = True

    def forward(self, x):
        return x / 2


class Inheriting(Scale):
    pass


def hooked():
    layer = nn.Linear(5, 2)
    layer.register_forward_pre_hook(lambda layer, inputs: None)
    return layer


@pytest.mark.parametrize(
    ("factory", "size"),
    [
        (lambda: nn.Sequential(Scale(), network()), 4),
        (lambda: nn.Sequential(Inheriting(), network()), 1),
        (lambda: nn.Sequential(nn.RReLU(), network()), 1),
        (lambda: nn.Sequential(nn.Dropout(torch.rand(()).item()), network()), 1),
        (Projected, 1),
        (hooked, 1),
    ],
)
def test_only_what_is_known_to_be_safe_is_stacked_whatever_is_asked(factory, size):
    assert TorchLearner(factory, stack=4).stack_size(X) == size


def test_weights_that_were_loaded_need_trust():
    state = network().state_dict()

    def pretrained():
        fresh = network()
        fresh.load_state_dict(state)
        return fresh

    with pytest.raises(ValueError, match=r"already fitted \(network weights\)"):
        logits(TorchLearner(pretrained, 2))
    assert logits(TorchLearner(pretrained, 2), trusted=True).shape == (4, 400, 2)


@pytest.mark.parametrize("stack", [1, 4])
def test_a_new_class_costs_only_the_member_that_has_no_output_for_it(stack):
    ensemble = CertifiedBaggingClassifier(TorchLearner(network, 5, stack=stack), 4)
    clean = ensemble.fit(X, Y).votes(X)
    with pytest.warns(UserWarning, match="1 of 4 members failed.*2 outputs"):
        poisoned = ensemble.fit(np.r_[X, X[:1] + 1], np.r_[Y, ["aside"]]).votes(X)
    assert (poisoned != clean + 1).any(axis=0).sum() == (poisoned == 3).all(axis=0).sum() == 1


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
