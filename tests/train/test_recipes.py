import json

import numpy as np
import pytest
from click.testing import CliRunner

import fastcert.cli

pytest.importorskip("torch")
from train import recipes


def train_and_bound(images, flags):
    output = str(images.with_name("votes.npz"))
    arguments = [*flags.split(), "--data", str(images), "--jobs", "1", "-o", output]
    assert CliRunner().invoke(recipes.main, arguments, catch_exceptions=False).exit_code == 0
    return json.loads(
        CliRunner().invoke(fastcert.cli.main, ["bound", output, "--r", "0,1", "--format", "json"]).stdout
    )


def test_a_recipe_ends_in_a_file_that_needs_no_flag(images):
    result = train_and_bound(
        images, "fashion-mnist --network small --members 8 --design hash --share 0.25 --steps 300"
    )
    assert (result["metric"], result["n_samples"], result["n_members"]) == ("accuracy", 60, 8)
    assert result["results"][0]["lower"] >= 50
    assert len(result["results"][1]["attack"]) == 2  # One edit reaches both hash groups.


def test_network_in_network_trains_with_augmentation(images):
    assert train_and_bound(images, "cifar10 --members 2 --steps 1")["n_members"] == 2


def test_a_recipe_trains_boosted_members(images):
    result = train_and_bound(
        images, "fashion-mnist --network small --members 2 --steps 2 --boost 2 --member-seed 3"
    )
    assert result["n_members"] == 2
    assert "models averaged in each member" in str(np.load(images.with_name("votes.npz"))["provenance"])


def test_a_bad_copy_of_the_data_gets_one_line(tmp_path):
    result = CliRunner().invoke(
        recipes.main, ["mnist", "--data", str(tmp_path), "-o", str(tmp_path / "v.npz")]
    )
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
