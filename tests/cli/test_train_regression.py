import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from fastcert.cli import main
from fastcert.ensemble.tables.columns import is_measurement

TRAIN = "train train.csv --target price --members 9 --jobs 1 -o votes.npz"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"size": rng.uniform(1, 9, 600).round(3), "cut": rng.choice(["a", "b"], 600)})
    table["price"] = (100 * table["size"] + 200 * (table["cut"] == "a") + rng.normal(0, 5, 600)).round()
    table[:500].to_csv("train.csv", index=False)
    table[500:].to_csv("test.csv", index=False)
    return table


def run(command, code=0):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def outputs(flags=""):
    run(f"{TRAIN} --test test.csv {flags}")
    return np.load("votes.npz")["predictions"]


@pytest.mark.parametrize(
    "flags", ["", "--model ridge", "--model tree --boost 2", "--model tree --design hash --share 0.34"]
)
def test_a_price_trains_a_regressor_and_the_next_command_certifies_it(flags):
    following = run(f"{TRAIN} {flags}").stdout.rpartition("Next: fastcert ")[2]
    result = json.loads(run(f"{following} --r 0 --format json").stdout)
    assert (result["aggregation"], result["metric"]) == ("median", "accuracy")
    assert result["results"][0]["share"] > 0.8


def test_bad_targets_cost_their_own_rows_alone(table):
    clean = outputs("--model tree")
    dressed = table[:500].assign(price=[f"${price:.0f}" for price in table["price"][:500]])
    bad = "".join(f"3,a,{cell}\n" for cell in ("dear", "inf", "1e999", "NA", "", '"1,5"'))
    Path("train.csv").write_text(dressed.to_csv(index=False) + bad)
    assert "3 rows with a target that is not a finite number" in run(f"{TRAIN} --model tree").stderr
    assert np.array_equal(outputs("--model tree"), clean)


@pytest.mark.parametrize("model", ["forest", "ridge"])
def test_a_huge_target_spoils_one_member(model):
    clean = outputs(f"--model {model}")
    with Path("train.csv").open("a") as file:
        file.write("3,a,1.7e308\n")
    assert (outputs(f"--model {model}") != clean).any(axis=0).sum() == 1


def test_the_user_can_say_that_few_numbers_are_a_quantity(table):
    table.assign(price=table["price"] // 100).to_csv("train.csv", index=False)
    assert "classes" in run(f"{TRAIN} --model tree").stdout
    assert "regression" in run(f"{TRAIN} --model tree --task regression").stdout


@pytest.mark.parametrize("step", [1, 0.25])
@pytest.mark.parametrize("n_rows", [50, 2000])
def test_many_refusals_lie_between_the_two_tasks(n_rows, step):
    labels, answers = ["0", "1"] * (n_rows // 2), ""
    for row in range(400):
        try:
            answers += "cr"[is_measurement("y", labels, None)]
        except ValueError:
            answers += "?"
        labels.append(str(2.5 + row if step < 1 else 2 + row))
    assert answers == "c" * answers.count("c") + "?" * answers.count("?") + "r" * answers.count("r")
    assert answers[-1] == "r"
    assert answers.count("?") >= max(19, n_rows // 20)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--contributor cut", "one contributor could make it seem so"),
        ("--model logistic", "--model logistic is for classes"),
        ("--balance", "--balance is for classes"),
        ("--rankings", "--rankings is for classes"),
        ("--task regression --classes a,b", "no --classes"),
        ("--task regression --target cut", "not a finite number"),
        ("--model ridge --boost 2", "--boost needs"),
    ],
)
def test_what_does_not_suit_a_regression_is_named(flags, message):
    result = CliRunner().invoke(main, f"{TRAIN} --test test.csv {flags}".split(), catch_exceptions=False)
    assert result.exit_code
    assert message in result.stderr
    assert result.stderr.count("Error") == 1


def test_arrays_of_floats_are_a_regression_and_of_integers_need_saying(table):
    X, y = table[["size"]].to_numpy(), 100 * table["size"].to_numpy()
    command = "train data.npz --members 5 --jobs 1 --model ridge -o votes.npz"
    np.savez("data.npz", x_train=X, y_train=np.r_[np.inf, y[1:]], x_test=X, y_test=y)
    assert "Set aside 1 row" in run(command).stderr
    assert np.array_equal(np.load("votes.npz")["labels"], y)
    assert np.allclose(np.load("votes.npz")["predictions"], y[:, None], atol=1)
    np.savez("data.npz", x_train=X, y_train=y.astype(int))
    assert "--task regression" in CliRunner().invoke(main, command.split()).stderr
    run(f"{command} --task regression")


def test_a_membership_and_a_members_seed_reach_the_file():
    membership = np.arange(500)[:, None] % 4 == np.arange(4)
    np.save("own.npy", membership)
    flags = "--design bootstrap --membership own.npy"
    first = outputs(flags)
    assert np.array_equal(np.load("votes.npz")["membership"], membership)
    assert not np.array_equal(outputs(f"{flags} --member-seed 1"), first)
    assert np.array_equal(outputs(f"{flags} --seed 1 --member-seed 0"), first)
