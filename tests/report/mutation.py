"""Change one field of a saved result, as a forger or a faulty disk might."""

import copy

import numpy as np

from fastcert.records import names
from fastcert.report.codec import Decoder, encode

JUNK = [
    None,
    True,
    -1,
    0,
    1,
    10**9,
    10**30,
    0.5,
    float("nan"),
    float("inf"),
    "",
    "é\ud800",
    [],
    [[]],
    [1, 2],
    {},
]
WORDS = [*names.METHODS, *names.METRICS, *names.AGGREGATIONS, *names.DESIGNS, *names.THREATS, *names.UNITS]


def slots(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


def mutated(top, random):
    def pick(options):
        return copy.deepcopy(options[random.integers(len(options))])

    found = list(slots(top))
    arrays = [(node, key) for node, key in found if isinstance(node[key], dict) and "$array" in node[key]]
    found = arrays if arrays and random.random() < 0.4 else found
    node, key = found[random.integers(len(found))]
    value, chance = node[key], random.random()
    if chance < 0.05:
        del node[key]
    elif chance < 0.25:
        node[key] = pick(JUNK)
    elif isinstance(value, dict) and "$array" in value:
        node[key] = encode(pick(_variants(Decoder(1 << 30).value(np.ndarray, value, key), random)))
    elif isinstance(value, list):
        node[key] = pick([value[1:], value[:-1], value[::-1], value * 2])
    elif isinstance(value, str):
        node[key] = pick(WORDS)
    elif isinstance(value, bool):
        node[key] = not value
    else:
        node[key] = (value if isinstance(value, int | float) else 0) + pick([-2, -1, 1, 2])
    return top


def _variants(array, random):
    one = array.copy()
    with np.errstate(all="ignore"):
        if one.size:
            one.flat[random.integers(one.size)] = np.array(random.choice([-1, 0, 1, 2, 99])).astype(one.dtype)
        scaled = [array.astype(float) * factor for factor in (-1, 1e-300, 9, 1e300, np.nan)]
    shapes = [
        array[:1],
        array[1:],
        array[::-1],
        array[:0],
        array.T,
        array.ravel(),
        np.concatenate([array] * 2),
    ]
    return [one, one, one, np.zeros_like(array), np.ones_like(array), array.astype(bool), *scaled, *shapes]
