"""From ballots and a threat model to the linear constraints that every method works on."""
