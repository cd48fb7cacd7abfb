"""The search for good multipliers. Nothing here is trusted: a mistake can only weaken the bound."""
