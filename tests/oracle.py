"""The truth, by brute force, in plain Python. It shares no code with the package."""

from itertools import combinations, combinations_with_replacement, permutations, product
from math import inf, isnan, nan


def plurality(ballots, classes):
    """None is an abstention."""
    return max(classes, key=lambda c: (ballots.count(c), -c))


def runoff(rankings, classes):
    cast = [ranking for ranking in rankings if ranking is not None]
    firsts = [ranking[0] for ranking in cast]
    finalists = sorted(classes, key=lambda c: (-firsts.count(c), c))[:2]
    return plurality([min(finalists, key=ranking.index) for ranking in cast], finalists)


def controlled_sets(n_members, edits, groups=None, membership=None):
    """Every largest set of members that the edits can control."""
    if membership is not None:
        rows = [frozenset(g for g in range(n_members) if row[g]) for row in membership]
        return {frozenset().union(*picked) for picked in combinations(rows, min(edits, len(rows)))}
    groups = [0] * n_members if groups is None else list(groups)
    pools = [[g for g in range(n_members) if groups[g] == group] for group in set(groups)]
    picks = product(*(combinations(pool, min(edits, len(pool))) for pool in pools))
    return {frozenset(g for pick in picked for g in pick) for picked in picks}


class Brute:
    """Subclasses say which samples are eligible, and whether one survives a controlled set."""

    groups = membership = None

    def survivors(self, controlled, weights=None):
        return sum(
            1 if weights is None else weights[i] for i in self.eligible if self.survives(i, set(controlled))
        )

    def sets(self, edits):
        return controlled_sets(self.n_members, edits, self.groups, self.membership)

    def collective(self, edits, weights=None):
        return min(self.survivors(controlled, weights) for controlled in self.sets(edits))

    def safe(self, edits):
        """The samples that survive every attack."""
        sets = self.sets(edits)
        return [i for i in self.eligible if all(self.survives(i, controlled) for controlled in sets)]


class Ensemble(Brute):
    """Votes (samples, members) under plurality, or scores (samples, members, classes) under run-off.

    `silent` marks the abstentions. `new_classes` are the places in the tie order, such as -1 or 0.5, of
    classes that only the attacker knows: an honest member scores them 0.
    """

    def __init__(
        self, votes, labels=None, groups=None, membership=None, silent=None, new_classes=(), design=None
    ):
        self.n_members, self.groups, self.membership = votes.shape[1], groups, membership
        if votes.ndim == 3:
            known, self.rule = list(range(votes.shape[2])), runoff
            self.classes = [*known, *new_classes]
            self.any_ballot = list(permutations(self.classes))
            self.ballots = [
                [
                    tuple(sorted(self.classes, key=lambda c, s=s: (-s[c] if c in known else 0, c)))
                    for s in sample
                ]
                for sample in votes.tolist()
            ]
        else:
            # One class that nobody voted for, to show that it makes no difference.
            known, self.rule = list(range(int(votes.max()) + 2)), plurality
            self.any_ballot = self.classes = [*known, *new_classes]
            self.ballots = votes.tolist()
        if silent is not None:
            self.any_ballot = [*self.any_ballot, None]
            for i, g in zip(*silent.nonzero(), strict=True):
                self.ballots[i][g] = None
        self.winners = [self.rule(ballots, known) for ballots in self.ballots]
        self.eligible = [i for i, winner in enumerate(self.winners) if labels is None or winner == labels[i]]
        self.seen = {}

    def survives(self, i, controlled):
        """Try every way in which the controlled members can vote."""
        honest = sorted((ballot for g, ballot in enumerate(self.ballots[i]) if g not in controlled), key=str)
        key = (self.winners[i], *honest)
        if controlled and key not in self.seen:
            forgeries = combinations_with_replacement(self.any_ballot, len(controlled))
            self.seen[key] = all(
                self.rule([*honest, *forged], self.classes) == key[0] for forged in forgeries
            )
        return not controlled or self.seen[key]


def lower_median(outputs):
    return sorted(outputs, key=lambda value: inf if isnan(value) else value)[(len(outputs) - 1) // 2]


class Regression(Brute):
    """Real outputs (samples, members), whose lower median must stay within a tolerance."""

    def __init__(
        self,
        outputs,
        labels=None,
        tolerance=0,
        relative_tolerance=0,
        groups=None,
        membership=None,
        design=None,
    ):
        self.n_members, self.groups, self.membership = outputs.shape[1], groups, membership
        self.outputs = outputs.tolist()
        self.centres = list(map(lower_median, self.outputs)) if labels is None else labels.tolist()
        self.widths = [tolerance + relative_tolerance * abs(centre) for centre in self.centres]
        self.eligible = [i for i in range(len(outputs)) if self.survives(i, ())]

    def survives(self, i, controlled):
        honest = [value for g, value in enumerate(self.outputs[i]) if g not in controlled]
        forgeries = combinations_with_replacement([-inf, self.centres[i], inf, nan], len(controlled))
        return all(
            abs(lower_median([*honest, *forged]) - self.centres[i]) <= self.widths[i] for forged in forgeries
        )


class Neighbours:
    """Training rows as pairs (label, the samples that it is near), which an attack really edits."""

    def __init__(self, rows, n_samples, n_classes, labels=None, new_classes=()):
        self.rows, self.samples, self.known = rows, range(n_samples), list(range(n_classes))
        self.classes = [*self.known, *new_classes]
        self.winners = self.predict(rows)
        self.eligible = [i for i in self.samples if labels is None or self.winners[i] == labels[i]]

    def predict(self, rows):
        classes = {*self.known, *(label for label, _ in rows)}
        return [plurality([label for label, near in rows if i in near], classes) for i in self.samples]

    def collective(self, r, modify=False):
        """Try every deletion, and every insertion of a row that is near any set of samples."""
        nears = [
            set(near) for size in range(len(self.samples) + 1) for near in combinations(self.samples, size)
        ]
        fewest = len(self.eligible)
        for n_deleted in range(min(r, len(self.rows)) + 1):
            for kept in combinations(self.rows, len(self.rows) - n_deleted):
                for new in combinations_with_replacement(
                    product(self.classes, nears), n_deleted if modify else r - n_deleted
                ):
                    winners = self.predict([*kept, *new])
                    fewest = min(fewest, sum(winners[i] == self.winners[i] for i in self.eligible))
        return fewest


def fewest_survivors_of_counts(counts, weights, r, modify):
    """Over every number of insertions and deletions for each class, each near whatever it harms."""
    classes = range(len(counts[0]))

    def survives(line, inserted, deleted):
        winner = max(classes, key=lambda c: (line[c], -c))
        after = [
            max(0, line[c] - deleted.count(c)) if c == winner else line[c] + inserted.count(c)
            for c in classes
        ]
        return max(classes, key=lambda c: (after[c], -c)) == winner

    return min(
        sum(weight for line, weight in zip(counts, weights, strict=True) if survives(line, inserted, deleted))
        for n_deleted in ([r] if modify else range(r + 1))
        for deleted in combinations_with_replacement(classes, n_deleted)
        for inserted in combinations_with_replacement(classes, r if modify else r - n_deleted)
    )
