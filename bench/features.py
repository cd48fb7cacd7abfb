"""Time each feature through the command line and Python, on the usual input and on ten times as much.

python -m bench.features     # several minutes

The inputs are generated. A command's time and memory are the whole process's. Python's time is the call's
alone, with the data in memory and the libraries loaded.
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import click
import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor
from tabulate import tabulate

from bench.scale import THIS, timed
from fastcert.files.npz import save_votes
from tests.ensembles import lifelike_counts, lifelike_scores

USUAL = 10_000
"""Test samples of 100 members and 10 classes, or training rows."""
TABLE, ARRAYS = "table.csv --target y", "arrays.npz"
FEATURES = {
    "accuracy": ("bound votes.npz -r 20 -o result.json", "curve = certify(votes, [20], labels)"),
    "verify": ("verify result.json votes.npz", "verify(curve, as_ballots(votes, labels))"),
    "whole curve": ("bound votes.npz", "certify(votes, None, labels)"),
    "balanced": ("bound votes.npz -r 20 --metric balanced", "certify(votes, 20, labels, metric='balanced')"),
    "by class": ("bound votes.npz -r 20 --by-class", "certify(votes, 20, labels, by_class=True)"),
    "future data": (
        "bound votes.npz -r 20 --confidence 0.95",
        "certify(votes, 20, labels, confidence=0.95)[0].future",
    ),
    "abstentions": ("bound gaps.npz -r 20", "certify(gaps, 20, labels, abstain=-1)"),
    "overlap": ("bound votes.npz -r 5 --overlap 4", "certify(votes, 5, labels, overlap=4)"),
    "run-off": ("bound scores.npz -r 20", "certify(scores, 20, labels, aggregation='runoff')"),
    "regression": ("bound real.npz -r 20 --tolerance 1", "certify(outputs, 20, labels, tolerance=1)"),
    "neighbours": ("bound counts.npz -r 500", "certify(counts, 500, near, design='neighbors')"),
    "radii": ("radii votes.npz", "radii(votes, labels)"),
    "explain": ("bound votes.npz -r 20 --explain", "curve.explain()"),
    "page": ("bound votes.npz -r 20 -o page.html", "curve.save('python.html')"),
    "compare": (
        "compare result.json page.html --paper --plot c.pdf",
        "repr(compare({'a': curve, 'b': curve}))",
    ),
    "train forests": (
        f"train {TABLE} -o t.npz --save forests",
        "forests = bag(table_member('forest'), 50).fit(table, y)",
    ),
    "predict, forests": ("predict forests table.csv", "forests.predict_certified(table)"),
    "train balanced": (
        f"train {TABLE} --balance -o t.npz",
        "bag(table_member('logistic', balance=True), 50).fit(table, y)",
    ),
    "train by contributor": (
        f"train {TABLE} --contributor who --model tree -o t.npz",
        "bag(table_member('tree'), 50).fit(table, y, keys=table.who)",
    ),
    "train a regressor": (
        "train table.csv --target x0 --model tree -o t.npz",
        "CertifiedBaggingRegressor(n_estimators=50).fit(X[:, 1:12], X[:, 0])",
    ),
    "train 1,000 centroids": (
        f"train {ARRAYS} --model centroid --members 1000 -o t.npz --save centroids",
        "centroids = bag('centroid', 1000).fit(X, classes)",
    ),
    "predict, centroids": (f"predict centroids {ARRAYS}", "centroids.predict_certified(X_test)"),
    "train neighbours": (
        f"train {ARRAYS} --model neighbors -o t.npz",
        "CertifiedNeighborsClassifier().fit(X, classes).counts(X_test)",
    ),
    "size": (
        f"size {ARRAYS} --validation {ARRAYS} --model centroid -r 20",
        "choose_size(bag('centroid'), X, classes, X_test, true, r=20)",
    ),
}


def make_inputs(n: int) -> dict:
    """Write the files, and return the same data by the names that the Python column uses."""
    random = np.random.default_rng(n)
    scores, labels = lifelike_scores(3, n, 100, 10)
    votes, (counts, near) = scores.argmax(axis=2).astype(np.uint8), lifelike_counts(3, n, 10, 3000)
    gaps = np.where(random.random(votes.shape) < 0.1, np.int8(-1), votes.astype(np.int8))
    outputs = labels[:, None] + random.normal(0, 0.7, (n, 1)) + random.normal(size=votes.shape)
    classes = random.integers(10, size=n + n // 5)
    X = (random.normal(size=(len(classes), 384)) + 0.4 * random.normal(size=(10, 384))[classes]).astype("f4")
    X, X_test, classes, true = X[:n], X[n:], classes[:n], classes[n:]
    table = pd.DataFrame(X[:, :12].round(3)).add_prefix("x")
    table = table.assign(who=[f"u{i}" for i in random.integers(n // 20, size=n)])
    y = np.where(X[:, 0] + X[:, 1] * X[:, 2] > 1.5, "yes", "no")
    if not Path("votes.npz").exists():
        save_votes("votes.npz", votes=votes, labels=labels)
        save_votes("gaps.npz", votes=gaps, labels=labels, abstain=-1)
        np.savez("scores.npz", scores=scores, labels=labels, aggregation="runoff")
        np.savez("real.npz", predictions=outputs, labels=labels)
        save_votes("counts.npz", counts=counts, labels=near)
        np.savez(ARRAYS, x_train=X, y_train=classes, x_test=X_test, y_test=true)
        table.assign(y=y).to_csv("table.csv", index=False)
    return locals()


def time_calls(n: int, calls: list[str]) -> list[float]:
    names = make_inputs(n)
    exec(
        "from fastcert import *; from fastcert.checker import verify; from fastcert.votes import as_ballots\n"
        "from fastcert.ensemble.tables import table_member; import fastcert.report.page, functools\n"
        "bag = functools.partial(CertifiedBaggingClassifier, n_jobs=-1); certify(votes[:500], 20)",
        names,
    )
    seconds = []
    for call in calls:
        start = time.perf_counter()
        exec(call, names)
        seconds.append(time.perf_counter() - start)
        click.echo(f"{seconds[-1]:6.2f} s  {call}", err=True)
    get_reusable_executor().shutdown()  # or this process waits for joblib's idle workers before it ends
    return seconds


@click.command(help=__doc__)
@click.option("--size", "sizes", multiple=True, default=[USUAL, 10 * USUAL], show_default=True)
def main(sizes: tuple[int, ...]) -> None:
    lines, headers = [[name] for name in FEATURES], ["Feature"]
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    for n in sizes:
        with tempfile.TemporaryDirectory() as folder:
            # A child's peak memory starts from its parent's, so this process never holds the data.
            with ProcessPoolExecutor(1, get_context("spawn"), os.chdir, (folder,)) as pool:
                in_python = pool.submit(time_calls, n, [call for _, call in FEATURES.values()]).result()
            for line, (command, _), seconds in zip(lines, FEATURES.values(), in_python, strict=True):
                took, gigabytes = timed([*THIS, *command.split()], cwd=folder)
                click.echo(f"{took:6.2f} s  fastcert {command}", err=True)
                line += [f"{seconds:.2f} s", f"{took:.1f} s", f"{gigabytes:.2f} GB"]
        headers += [f"Python, {n:,}", "Command", "Memory"]
    print(tabulate(lines, headers, "pipe", colalign=["left"] + ["right"] * (len(headers) - 1)))


if __name__ == "__main__":
    main()
