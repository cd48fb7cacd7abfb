"""The truth, by brute force, in plain Python. It shares no code with the package."""

from itertools import combinations, combinations_with_replacement, permutations, product


def plurality(ballots, n_classes):
    return max(range(n_classes), key=lambda c: (ballots.count(c), -c))


def runoff(rankings, n_classes):
    firsts = [ranking[0] for ranking in rankings]
    finalists = sorted(range(n_classes), key=lambda c: (-firsts.count(c), c))[:2]
    return plurality([min(finalists, key=ranking.index) for ranking in rankings], n_classes)


def controlled_sets(n_members, edits, groups=None, membership=None):
    """Every largest set of members that the edits can control."""
    if membership is not None:
        rows = [frozenset(g for g in range(n_members) if row[g]) for row in membership]
        return {frozenset().union(*picked) for picked in combinations(rows, min(edits, len(rows)))}
    groups = [0] * n_members if groups is None else list(groups)
    pools = [[g for g in range(n_members) if groups[g] == group] for group in set(groups)]
    picks = product(*(combinations(pool, min(edits, len(pool))) for pool in pools))
    return {frozenset(g for pick in picked for g in pick) for picked in picks}


class Ensemble:
    """Votes (samples, members) under plurality, or scores (samples, members, classes) under run-off."""

    def __init__(self, votes, labels=None, groups=None, membership=None):
        self.n_members, self.groups, self.membership = votes.shape[1], groups, membership
        if votes.ndim == 3:
            self.n_classes, self.rule = votes.shape[2], runoff
            self.any_ballot = list(permutations(range(self.n_classes)))
            self.ballots = [
                [tuple(sorted(range(self.n_classes), key=lambda c, s=s: (-s[c], c))) for s in sample]
                for sample in votes.tolist()
            ]
        else:
            # One class that nobody voted for, to show that it makes no difference.
            self.n_classes, self.rule = int(votes.max()) + 2, plurality
            self.any_ballot, self.ballots = list(range(self.n_classes)), votes.tolist()
        self.winners = [self.rule(ballots, self.n_classes) for ballots in self.ballots]
        self.eligible = [i for i, winner in enumerate(self.winners) if labels is None or winner == labels[i]]
        self.seen = {}

    def survives(self, i, controlled):
        """Try every way in which the controlled members can vote."""
        honest = sorted(ballot for g, ballot in enumerate(self.ballots[i]) if g not in controlled)
        key = (self.winners[i], *honest)
        if key not in self.seen:
            forgeries = combinations_with_replacement(self.any_ballot, len(controlled))
            self.seen[key] = all(
                self.rule([*honest, *forged], self.n_classes) == key[0] for forged in forgeries
            )
        return self.seen[key]

    def survivors(self, controlled):
        return sum(self.survives(i, set(controlled)) for i in self.eligible)

    def sets(self, edits):
        return controlled_sets(self.n_members, edits, self.groups, self.membership)

    def collective(self, edits):
        return min(map(self.survivors, self.sets(edits)))

    def safe(self, edits):
        """The samples that survive every attack."""
        sets = self.sets(edits)
        return [i for i in self.eligible if all(self.survives(i, controlled) for controlled in sets)]
