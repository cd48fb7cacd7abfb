"""The moment bound's proof, with multipliers that no optimiser chose."""

from itertools import combinations, product

import numpy as np
import pytest

import fastcert
from fastcert._kernels.tilts import Tilts
from fastcert.bounds.moment.dual import Multipliers, _quadratic_form, prove
from fastcert.bounds.moment.program import Program
from tests.ensembles import DESIGNS, lifelike_votes, random_design


def random_case(seed):
    random = np.random.default_rng(seed)
    sample = np.repeat(np.arange(3), random.integers(1, 4, 3))
    gain, rhs = random.integers(0, 3, (len(sample), 8), np.uint8), random.integers(3, 7, len(sample))
    program = Program(
        gain, rhs, sample, random.integers(1, 4, 3), np.repeat([0, 1], [5, 3]), np.array([2, 1])
    )
    sizes = random.integers(0, 3, 3)
    boost, cushion = random.normal(0, 0.3, (2, sizes.sum()))
    columns = np.concatenate([random.permutation(8)[:size] for size in sizes])
    tilts = Tilts(
        np.append(0, sizes.cumsum()), columns, boost, cushion, random.uniform(0.6, 1.3, 3) * (sizes > 0)
    )
    multipliers = Multipliers(
        offset=random.integers(2, 9, len(sample)) / 2,
        tie=random.uniform(-0.9, 0.9, len(sample)) * (program.back > 0),
        share=random.choice([0, 0.5, 1, 1], 3),
        pairs=np.triu(random.exponential(0.01, (8, 8)), 1),
        diagonal=random.normal(0, 1, 8),
        tilts=tilts if seed % 2 else None,
    )
    return program, multipliers


@pytest.mark.parametrize("seed", range(150))
def test_any_multipliers_lie_above_every_attack(seed):
    program, multipliers = random_case(seed)
    form, constant, _ = _quadratic_form(program, multipliers)
    bound, _ = prove(program, multipliers)
    for first, second in product(combinations(range(5), 2), range(5, 8)):
        x = np.isin(np.arange(8), [*first, second]).astype(int)
        flips = sum(program.weight[i] for i in set(program.sample[program.gain @ x >= program.rhs]))
        v = np.append(1, x - program.fill)
        assert flips - 1e-9 <= constant + v @ form @ v <= bound


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("n_classes", [2, 6])
def test_it_gains_and_stays_below_enumeration_on_lifelike_votes(design, n_classes):
    votes = lifelike_votes(n_classes, 1500, 30, n_classes)[0]
    random = np.random.default_rng(0)
    reach = {"groups": np.arange(30) % 2} if design == "hash" else random_design(random, design, 30)
    r = {"partition": 6, "bootstrap": 1}.get(design, 3)
    bound, truth = (fastcert.lower_bound(votes, r, method=method, **reach) for method in ("moment", "exact"))
    assert bound.lower <= truth.lower == bound.upper
    assert bound.lower - bound.samplewise >= 0.3 * (truth.lower - bound.samplewise)
