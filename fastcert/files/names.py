"""What the name of a column says that it holds."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

_ROLES = {
    "label": r"((true|test|gold|correct|actual|real|class|target)_?)?(labels?|class|targets?|y)"
    r"(_?(true|test|id|name))?|(ground_?)?truth|true|gt|gold|actual|answer|outcome",
    "index": r"|#|x(_\d+)?|index|level_\d+|unnamed_\d+(_\d+)*",
    "id": r"((sample|row|test|example|image|img|record)_?)?(id|idx|index|no|number|name)|.+_(id|idx|index)"
    r"|sample|row|example|image|file(_?name)?|path|uuid|key",
    "extra": r"(y_?)?(pred(icted|iction)?|hat)(_label|_class)?|(majority|plurality)(_vote|_pred(iction)?)?"
    r"|winner|correct|radius|margin|confidence|fold|split|weight",
    "doubtful": r"(.+_)?(labels?|annotat[a-z]+|rater|human|expert|truth|ensemble|final)(_?\d+|_.+)?"
    r"|member|model|estimator|classifier|voter|partition",
}
_PATTERN = re.compile("|".join(f"(?P<{role}>{pattern})" for role, pattern in _ROLES.items()))


def plain(name: object) -> str:
    return re.sub(r"[\s.:_-]+", "_", str(name).strip().casefold()).strip("_")


@lru_cache(1 << 16)
def role(name: str) -> str | None:
    """`label`, `index`, `id`, `extra` or `doubtful`; or None if the name could be a member's."""
    match = _PATTERN.fullmatch(plain(name[:200]))
    return match and match.lastgroup


def stem(name: str) -> str:
    """What members that are numbered have in common: `m0` and `M_1` both give `m`."""
    return re.sub(r"[\d_]+", "", plain(name))


def matching(names: Sequence[str], patterns: Sequence[str]) -> list[int]:
    """The positions of the names that match each pattern in turn: a name, or one with `*` or `?`."""
    found: list[int] = []
    for pattern in patterns:
        hits = [i for i, name in enumerate(names) if name == pattern]
        hits = hits or [i for i, name in enumerate(names) if fnmatchcase(name, pattern)]
        if not hits:
            raise ValueError(f"nothing in it is named {pattern!r}; it has {quoted(names, 8)}")
        found += hits
    return list(dict.fromkeys(found))


def quoted(names: Sequence[str], most: int = 200) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return (", ".join(repr(name[:80]) for name in names[:most]) or "nothing") + more
