"""The methods that bound how many predictions survive, and the sweep that runs them over many budgets."""
