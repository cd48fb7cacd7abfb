"""The rules that turn the members' ballots into one prediction."""

from fastcert.elections.base import Conditions, Election
from fastcert.elections.plurality import Plurality
from fastcert.elections.runoff import Runoff

__all__ = ["Conditions", "Election", "Plurality", "Runoff"]
