"""The sentences that say what a result means. Figures are rounded to the side that keeps them true."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import groupby
from math import floor, isfinite

from fastcert.records.claims import Claim, Claims
from fastcert.records.setting import Setting

Curve = Claims[Claim]

METRICS = {
    "accuracy": "Certified accuracy",
    "robustness": "Certified robustness",
    "balanced": "Certified balanced accuracy",
    "recall": "Certified recall",
}
INTERRUPTED = "The run was interrupted. Every interval holds, but some are wider than they would have been."
_EDITS = {"insert-delete": "training rows inserted or deleted", "modify": "training rows modified"}
_VOTES = {
    "plurality": "plurality vote",
    "runoff": "run-off election",
    "median": "median",
    "neighbors": "radius neighbours",
}
_ASSUMPTIONS = {
    "partition": "the members were trained on disjoint subsets, so that an insertion or a deletion "
    "controls one member",
    "hash": "the members of each group were trained on disjoint subsets, so that an insertion or a deletion "
    "controls one member in each group",
    "finite": "each row of the membership matrix is a hash bucket, so that an insertion or a deletion "
    "controls the members that one bucket feeds",
    "bootstrap": "the membership matrix shows every row that each member drew, so that a modified row "
    "controls the members that drew it",
    "neighbors": "each training row adds at most one to a sample's counts, in its own class, whatever the "
    "other rows are",
    "overlap": "an insertion or a deletion controls at most {overlap:,} of the members",
}
_CLASSES_SHOWN = 12


def share(count: int, total: int, *, up: bool = False) -> str:
    """A percentage, rounded down, or `up` for an upper bound."""
    hundredths = -(-10_000 * count // total) if up else 10_000 * count // total
    return f"{hundredths // 100}.{hundredths % 100:02}%"


def count_and_share(count: int, total: int, *, up: bool = False) -> str:
    return f"{count} {f'({share(count, total, up=up)})':>8}"


def fraction(value: float) -> str:
    return share(floor(value * 10_000), 10_000)


def amount(weight: int, setting: Setting, *, up: bool = False) -> str:
    """Uneven weights count nothing that a reader could name, so only their share is shown."""
    return (share if setting.metric == "balanced" else count_and_share)(weight, setting.total, up=up)


def target(setting: Setting) -> str | int | None:
    """The class whose recall is certified."""
    return (
        setting.classes[setting.target] if setting.classes and setting.target is not None else setting.target
    )


def metric(setting: Setting) -> str:
    return METRICS[setting.metric] + (f" of class {target(setting)}" if setting.metric == "recall" else "")


def measure(setting: Setting) -> str:
    return metric(setting).removeprefix("Certified ")


def width(setting: Setting) -> str:
    """A regression's tolerance."""
    if setting.tolerance is None:
        return ""
    widths = [f"{setting.tolerance:g}"] * bool(setting.tolerance or not setting.relative_tolerance)
    widths += [f"{100 * setting.relative_tolerance:g}%"] if setting.relative_tolerance else []
    return f"within {' plus '.join(widths)}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def edits(setting: Setting) -> str:
    """What r counts."""
    return "contributors" if setting.unit == "contributor" else _EDITS[setting.threat]


def rounded(value: float, *, up: bool = False) -> str:
    return str(Decimal(repr(value)).quantize(Decimal("0.01"), ROUND_CEILING if up else ROUND_FLOOR))


def counts(n_samples: int, n_members: int) -> str:
    sizes = {"sample": n_samples, "member": n_members}
    return ", ".join(counted(n, noun) for noun, n in sizes.items() if n)


def attack(claim: Claim, most: int | None = None) -> str:
    """The best attack on neighbours in plain words, or the `most` largest of its steps."""

    def step(rows: int, verb: str, label: int) -> str:
        named = "with a new label" if label < 0 else f"labelled {class_name(claim.setting, label)}"
        return f"{verb} {counted(rows, 'row')} {named}"

    steps = [(n, "insert", c) for c, n in claim.inserted] + [(n, "delete", c) for c, n in claim.deleted]
    told = [step(*parts) for parts in sorted(steps, reverse=True)[:most]]
    return ", ".join(told + ["..."] * (len(told) < len(steps)))


def class_name(setting: Setting, label: int) -> str:
    return "a new class" if label < 0 else setting.classes[label] if setting.classes else str(label)


def title(setting: Setting, subject: str | None = None) -> str:
    size = counts(setting.n_samples, setting.n_members)
    return f"{subject or metric(setting)}: {size}, {_VOTES[setting.aggregation]}"


def threat(setting: Setting) -> str:
    if setting.unit == "contributor":
        return (
            "r counts contributors, each of whom may insert, delete or change any number of their own rows."
        )
    if setting.design == "bootstrap":
        return "r counts training rows modified in place. Insertions and deletions are not covered."
    rate = (
        "A modified row counts as two"
        if setting.threat == "insert-delete"
        else "Each is a deletion and an insertion"
    )
    return f"r counts {edits(setting)}. {rate}."


def assumption(setting: Setting) -> str:
    premise = _ASSUMPTIONS[setting.design].format(overlap=setting.overlap)
    if setting.unit == "contributor":
        premise = premise.replace("an insertion or a deletion", "a contributor")
    return f"This assumes that {premise}."


def interval(ends: tuple[int, int] | None) -> str:
    if ends is None:
        return "none"
    return str(ends[0]) if ends[0] == ends[1] else f"{ends[0]} to {ends[1]}"


def breaking_point(setting: Setting) -> str:
    if setting.breaking_point is None:
        return "Breaking point: none; no r controls a majority of the members."
    return f"Breaking point (the least r that controls most members): {interval(setting.breaking_point)}."


def tie_order(classes: tuple[str, ...] | None) -> list[str]:
    """The sentence on ties, where classes have names."""
    if classes is None:
        return []
    more = f", ... ({len(classes):,} classes)" if len(classes) > _CLASSES_SHOWN else ""
    return [f"Ties go to the earlier of: {', '.join(classes[:_CLASSES_SHOWN])}{more}."]


def premises(setting: Setting) -> list[str]:
    """What r counts, what is assumed, and what it means to survive."""
    said = [threat(setting), assumption(setting)]
    if trusted := setting.provenance.trusted:
        said.append(f"It trusts {', and '.join(trusted)}.")
    if setting.tolerance is not None:
        centre = "its clean value" if setting.metric == "robustness" else "the label"
        said.append(f"A prediction survives if it stays {width(setting)} of {centre}.")
    return said


def terms(setting: Setting, *, reading: bool = True) -> list[str]:
    """What every deterministic result rests on, with one topic in each entry."""
    said = premises(setting)
    if setting.confidence:
        said.append(
            f"On new data, each figure holds with {100 * setting.confidence:g}% confidence under every "
            "attack, if the test samples were drawn independently, and played no part in choosing the "
            "ensemble or r."
        )
    nothing_near = "A sample with no near row is given the first class."
    said.append(breaking_point(setting) if setting.n_members else nothing_near)
    vote = tie_order(setting.classes)
    vote += ["Edits that bring a new class, which may win ties, are covered."] * setting.open_classes
    vote += ["A member that abstains can still be made to vote."] * setting.abstentions
    return said + [" ".join(topic) for topic in (vote, setting.provenance.reading * reading) if topic]


def remarks(curve: Curve) -> list[str]:
    """What a reader should know about these particular figures."""
    setting, said = curve.setting, []
    if setting.constant is not None:
        baseline = (
            f"The best constant answer scores {share(setting.constant, setting.total)}, whatever the attack."
        )
        if beaten := [c.r for c in curve if c.lower <= setting.constant]:
            where = "at any r here" if len(beaten) == len(curve) else f"from r = {beaten[0]} on"
            baseline += f" The certificate is no better than that {where}."
        said.append(baseline)
    for notes, run in groupby(curve, key=lambda claim: claim.notes):
        budgets = [claim.r for claim in run]
        said += [f"At r = {interval((budgets[0], budgets[-1]))}, {note}." for note in notes]
    return said + [INTERRUPTED] * curve.interrupted


def mcr(curve: Curve) -> str:
    if curve.mcr is None:
        return "none" if curve.mcr_exact else "not on this grid"
    return str(curve.mcr) if curve.mcr_exact else f"at least {curve.mcr}"


def acr(curve: Curve) -> str:
    if not isfinite(curve.acr_upper):
        return f"at least {rounded(curve.acr_lower)}"
    return f"{rounded(curve.acr_lower)} to {rounded(curve.acr_upper, up=True)}"


def aacr(curve: Curve) -> str:
    """The estimate means nothing on a grid that leaves out the start of the curve."""
    if curve[0].r > 0 or len(curve) == 1:
        return "not on this grid"
    return f"{curve.aacr:.2f}" + (f" up to r = {curve[-1].r}" if curve[-1].lower else "")


def figures(curve: Curve) -> str:
    return f"Median certified radius (MCR): {mcr(curve)}. Average (ACR): {acr(curve)}. AACR: {aacr(curve)}."
