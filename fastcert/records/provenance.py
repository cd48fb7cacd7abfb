"""Where a set of ballots came from."""

from dataclasses import dataclass

OWN_REFERENCE = ("reference rows", "the test samples")
"""The fact that the test samples set the classifier's threshold, and so are not independent of it."""


@dataclass(frozen=True)
class Provenance:
    """Words for the reader of a result. They change no count, and `verify` cannot check them."""

    trusted: tuple[str, ...] = ()
    """What must be out of the attacker's reach, as noun phrases: "the encoder facebook/dinov2-small"."""
    facts: tuple[tuple[str, str], ...] = ()
    """What was trained on what, as pairs of a name and a value: ("seed", "0")."""
    reading: tuple[str, ...] = ()
    """Sentences that say which columns, keys and axes of the input were read as what."""
