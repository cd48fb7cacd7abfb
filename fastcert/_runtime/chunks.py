"""Work in pieces of bounded size."""


def chunks(n: int, size: int) -> list[slice]:
    """Cut `range(n)` into slices of `size`. An empty range gives one empty slice."""
    size = max(1, size)
    return [slice(start, min(n, start + size)) for start in range(0, max(n, 1), size)]
