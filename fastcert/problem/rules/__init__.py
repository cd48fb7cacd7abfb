"""The voting rules, which turn the members' ballots into one prediction."""

from fastcert.problem.rules.base import Clauses, VotingRule
from fastcert.problem.rules.median import Median
from fastcert.problem.rules.plurality import Plurality
from fastcert.problem.rules.runoff import Runoff
from fastcert.records.names import MEDIAN

__all__ = ["RULES", "Clauses", "Median", "Plurality", "Runoff", "VotingRule"]

RULES: dict[str, type[VotingRule]] = {"plurality": Plurality, "runoff": Runoff, MEDIAN: Median}
