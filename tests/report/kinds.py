"""One small input of each kind, as the arguments of `certify`."""

import numpy as np

N, G, C = 60, 9, 3
_random = np.random.default_rng(0)
LABELS = _random.integers(C, size=N)
SCORES = _random.random((N, G, C)) + 0.35 * np.eye(C)[LABELS][:, None]
VOTES = SCORES.argmax(axis=2)
TARGETS = _random.normal(size=N)
OUTPUTS = np.where(_random.random((N, G)) < 0.05, np.nan, TARGETS[:, None] + _random.normal(size=(N, G)))
COUNTS = _random.poisson(2 + 4 * np.eye(C)[LABELS])
MEMBERSHIP = np.eye(G, dtype=bool) | np.roll(np.eye(G, dtype=bool), 1, axis=1)
HOSTILE = np.array(["</template><script>alert(1)</script>", '$\\oops$ & "日本"\n', "{{ 7*7 }}'_%"])

KINDS = {
    "plurality": (VOTES, LABELS, {}),
    "robustness": (VOTES, None, {}),
    "names": (HOSTILE[VOTES], HOSTILE[LABELS], {"target": HOSTILE[1]}),
    "balanced": (VOTES, LABELS, {"metric": "balanced", "confidence": 0.9}),
    "by class": (VOTES, LABELS, {"by_class": True, "threat": "modify"}),
    "abstentions": (np.where(SCORES.max(axis=2) < 0.7, -1, VOTES), LABELS, {"abstain": -1}),
    "run-off": (SCORES, LABELS, {"aggregation": "runoff"}),
    "hash": (VOTES, LABELS, {"groups": np.arange(G) % 2}),
    "finite": (VOTES, LABELS, {"membership": MEMBERSHIP, "design": "finite"}),
    "bootstrap": (VOTES, LABELS, {"membership": MEMBERSHIP}),
    "overlap": (VOTES, LABELS, {"overlap": 2, "unit": "contributor"}),
    "regression": (OUTPUTS, TARGETS, {"tolerance": 0.8, "relative_tolerance": 0.1}),
    "regression alone": (np.vstack([OUTPUTS, np.full(G, np.nan)]), None, {"tolerance": 0.8}),
    "neighbours": (COUNTS, LABELS, {"design": "neighbors"}),
    "neighbours alone": (COUNTS, None, {"design": "neighbors", "threat": "modify"}),
}
