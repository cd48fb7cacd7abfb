"""The scale of the diagonal at which a form proves the most."""

import math
from collections.abc import Iterator

import numpy as np

from fastcert.bounds.moment.proof.form import Form

_KRYLOV = 40


def scales(form: Form) -> Iterator[float]:
    """The best scale for a small model of the form, and then ever larger ones in case that is too small."""
    exact = len(form.fixed) <= 2 * _KRYLOV
    model = form if exact else _on_krylov_space(form)
    low, high = 0.0, 1.05
    while model.ceiling(high) == math.inf:
        if high > 100:
            return
        low, high = high, high**3
    while high - low > 2e-4 * high:
        middle = (low + high) / 2 if low else high * 0.9
        low, high = (middle, high) if model.ceiling(middle) == math.inf else (low, middle)
        if high < 0.01:
            break
    # The ceiling is convex in the scale. A model's pole lies a little short of the form's own, and a large
    # form is dear to try twice.
    step, best = 2e-4 if exact else 1.5e-3 if len(form.fixed) < 1500 else 6e-3, math.inf
    while (ceiling := model.ceiling(high * (1 + 2 * step))) < min(best, model.ceiling(high * (1 + step))):
        step, best = 2 * step, ceiling
    for _ in range(6):
        yield high * (1 + step)
        step = 3 * step + 2e-3


def _on_krylov_space(form: Form) -> Form:
    """The form on the directions that Lanczos's method finds from its linear term."""
    matrix, n = form.matrix(1).astype(np.float32), form.n_sums
    basis, vector = np.zeros((_KRYLOV, len(matrix) - 1), np.float32), matrix[-1, :-1]
    noise = np.random.default_rng(0).standard_normal(basis.shape, np.float32)
    for step in range(_KRYLOV):
        vector = vector / (np.linalg.norm(vector) + 1e-30) + 1e-4 / len(vector) ** 0.5 * noise[step]
        for _ in range(2):
            vector -= basis[:step] @ vector @ basis[:step]
        basis[step] = vector / np.linalg.norm(vector)
        vector = matrix[:-1, :-1] @ basis[step]
    sums, lines = (np.linalg.qr(part.T.astype(float))[0] for part in (basis[:, :n], basis[:, n:]))
    onto = np.zeros((len(form.fixed), sums.shape[1] + lines.shape[1] + 2))
    onto[:n, : sums.shape[1]], onto[n:-2, sums.shape[1] : -2], onto[-2:, -2:] = sums, lines, np.eye(2)
    rest = onto[n:, sums.shape[1] :]
    return Form(onto.T @ form.fixed @ onto, rest.T @ form.residual @ rest)
