"""A fitted ensemble as plain arrays in an .npz, so that loading it runs no code from the file.

`archive` is the container, `voters` and `reach` turn an ensemble's parts into arrays and check them on the
way back, and `model` makes an ensemble of them again.
"""
