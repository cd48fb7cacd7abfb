"""Published certificates of another kind, for comparison."""
