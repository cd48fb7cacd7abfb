"""The part of the moment bound that must be right: from any multipliers to a proven bound."""
