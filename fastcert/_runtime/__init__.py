"""Deadlines, threads, signals and argument checks: what every stage uses, and no stage owns."""
