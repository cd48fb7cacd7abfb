"""From a certificate for the test set to one for the distribution that it was drawn from.

Take the attack that is worst for the distribution. It does not depend on the test samples, so those that
survive it are independent draws, and `lower` is at most their weight. No union over attacks is needed.
"""

import math

from fastcert.records.claims import Claim

_ROUNDING = 1e-12


def future_share(claim: Claim) -> float | None:
    """A lower confidence limit for the metric on new samples under every attack, if a confidence is set."""
    setting = claim.setting
    if setting.confidence is None or not claim.lower:
        return None if setting.confidence is None else 0.0
    from scipy import optimize, special

    error, n = 1 - setting.confidence, setting.draws
    if setting.metric != "balanced":  # Clopper-Pearson
        return max(0.0, float(special.betaincinv(claim.lower, n - claim.lower + 1, error)) - _ROUNDING)

    # Hoeffding's bound by relative entropy. It holds as if every class had only as many samples as the
    # smallest, since by convexity a mean of more samples has no larger a moment generating function.
    def excess(truth: float) -> float:
        entropy = special.rel_entr(claim.share, truth) + special.rel_entr(1 - claim.share, 1 - truth)
        return n * entropy + math.log(error)

    if claim.share <= _ROUNDING or excess(_ROUNDING) <= 0:
        return 0.0
    return max(0.0, optimize.brentq(excess, _ROUNDING, claim.share, xtol=_ROUNDING / 10) - _ROUNDING)
