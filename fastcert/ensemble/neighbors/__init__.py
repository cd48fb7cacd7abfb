"""Radius neighbours: each training row votes for its own label on the samples that it is near."""

from fastcert.ensemble.neighbors.classifier import CertifiedNeighborsClassifier

__all__ = ["CertifiedNeighborsClassifier"]
