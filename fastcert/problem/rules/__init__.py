"""The rules that turn the members' ballots into one prediction."""

from fastcert.problem.rules.base import Conditions, Election
from fastcert.problem.rules.plurality import Plurality
from fastcert.problem.rules.runoff import Runoff

__all__ = ["Conditions", "Election", "Plurality", "Runoff"]
