"""The named results of a comparison, each with one seed or several."""

from collections.abc import Mapping, Sequence

from fastcert.records.claims import Claims
from fastcert.report import wording
from fastcert.report.views import Curve

Methods = Mapping[str, Sequence[Curve]]
"""By name, the results of each seed."""

_SHARED_BY_SEEDS = (
    *("n_members", "aggregation", "design", "overlap", "threat", "unit"),
    *("tolerance", "relative_tolerance"),
)


def as_methods(results: Mapping[str, Curve | Sequence[Curve]]) -> Methods:
    """Raise ValueError for results that cannot share a table or an axis."""
    methods = {
        str(name): [each] if isinstance(each, Claims) else list(each) for name, each in results.items()
    }
    if not methods or not all(s and all(isinstance(c, Claims) for c in s) for s in methods.values()):
        raise ValueError("there must be something to compare, and each name needs a curve or a list of them")
    first, setting = next((name, seeds[0].setting) for name, seeds in methods.items())
    for name, seeds in methods.items():
        for other in (curve.setting for curve in seeds):
            if wording.measure(other) != wording.measure(setting):
                raise ValueError(
                    f"{first} counts {wording.measure(setting)}, but {name} counts {wording.measure(other)}"
                )
            for key in _SHARED_BY_SEEDS:
                if (ours := getattr(seeds[0].setting, key)) != (theirs := getattr(other, key)):
                    raise ValueError(
                        f"the results named {name} are not seeds of one setting: {key} is {ours} and {theirs}"
                    )
    return methods


def qualified_names(methods: Methods) -> list[str]:
    """Where r or survival means different things, a name says which: a figure has no notes."""
    settings = [seeds[0].setting for seeds in methods.values()]
    meanings = [
        [wording.edits(s).removeprefix("training ") for s in settings],
        list(map(wording.width, settings)),
    ]
    telling = [words for words in meanings if len(set(words)) > 1]
    return [
        name + "".join(f" ({words[i]})" for words in telling if words[i]) for i, name in enumerate(methods)
    ]
