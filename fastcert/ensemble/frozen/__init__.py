"""Fitted linear and tree members as plain arrays, which vote in one native call.

These arrays cast the votes that are certified, and are what a saved model holds. So the served vote is the
certified one even at a tie, where scikit-learn's own would follow the rounding of BLAS, and so the batch.
"""
