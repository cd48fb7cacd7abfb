import base64
import re
import shlex
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner

from fastcert import Curve, certify
from fastcert.cli import main
from fastcert.records.provenance import Provenance
from fastcert.votes import as_ballots
from tests.report.kinds import HOSTILE, LABELS, MEMBERSHIP, OUTPUTS, SCORES, TARGETS, VOTES


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path(path).read_text("utf-8"))
        self.command = next(text for text in self.texts if text.startswith("fastcert verify"))
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        if self.lasttag != "template":
            self.texts.append(text)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words, status=0):
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_the_command_verifies_every_kind(each_kind):
    each_kind.save("my report.html")
    page = Page("my report.html")
    assert " 0 not checked, 0 failed" in run(*shlex.split(page.command)[1:])
    loaded, setting = Curve.load("my report.html"), each_kind.setting
    assert loaded.certificates == each_kind.certificates
    has_classes = setting.metric != "robustness" and setting.tolerance is None
    assert ("recall by class" in page.text) == bool(loaded.by_class) == has_classes
    assert "the main limit" in page.text


@pytest.mark.parametrize(
    "flags",
    [
        "turned.npy --transpose --labels labels.npy --classes 2,1,0 --abstain -1",
        "votes.npy --no-transpose --membership membership.npy --metric robustness --labels labels.npy",
        "scores.npy --aggregation runoff --finite 3 3 --in-order --axes samples,members,classes",
        "scores.npy --average scores.npy --average scores.npy --in-order",
        "table.csv --columns m* --label-column y --ignore note --header --overlap 2",
        "outputs.npy --labels targets.npy --tolerance 0.5",
    ],
)
def test_the_command_reads_as_bound_did(flags):
    arrays = {"votes": VOTES, "turned": VOTES.T, "labels": LABELS, "membership": MEMBERSHIP}
    for name, array in (arrays | {"scores": SCORES, "outputs": OUTPUTS, "targets": TARGETS}).items():
        np.save(name, array)
    header = ",".join([*(f"m{i}" for i in range(9)), "y", "note"])
    np.savetxt("table.csv", np.c_[VOTES, LABELS, LABELS], "%d", ",", header=header, comments="")
    run("bound", *flags.split(), "--r", "0:2", "-o", "report.html")
    assert " 0 not checked, 0 failed" in run(*shlex.split(Page("report.html").command)[1:])


@pytest.mark.parametrize("name", ["-x", "it's $(x); `y` <b>&amp;", "two\r\nlines"])
def test_a_shell_reads_the_names_back(name):
    np.savez(name, votes=VOTES, labels=LABELS)
    run("bound", "--r", "1", "-o", f"./{name}.html", f"./{name}.npz")
    script = f"fastcert() {{ printf '%s\\0' \"$@\"; }}; {Page(f'{name}.html').command}"
    words = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout.decode()
    assert "class 2: lower" in run(*words.split("\0")[:-1])


def test_names_stay_text_and_nothing_is_fetched():
    provenance = Provenance(("<i>me",), (("<i>table", "<img src=x>"),), ("<i>read",))
    ballots = replace(as_ballots(HOSTILE[VOTES], HOSTILE[LABELS]), provenance=provenance, ids=HOSTILE[LABELS])
    certify(ballots, [0, 1], target=HOSTILE[0]).save("report.html")
    page = Page("report.html")
    assert not {"script", "i", "link", "a"} & {tag for tag, _ in page.tags}
    (source,) = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    figure = ElementTree.fromstring(base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")))
    assert "<script>" in "".join(figure.itertext())
    assert all(text in page.text for text in (HOSTILE[0], HOSTILE[2], "<img src=x>", "It trusts <i>me"))
    assert Curve.load("report.html").setting.provenance == provenance


def test_the_claim_and_its_baseline():
    certify([[0, 0, 0, 0, 0]] * 3, 2, [0, 0, 1]).save("report.html")
    text = Page("report.html").text
    assert "deletes up to 2 training rows, at least 2 of the 3 test predictions (66.66%) stay correct" in text
    assert "scores 66.66%, so this certificate is no better" in text


def test_a_loaded_result_makes_a_page_too():
    certify(VOTES, [0, 1], LABELS).save("result.json")
    Curve.load("result.json").save("report.html")
    assert Curve.load("report.html") == Curve.load("result.json")
    assert not Path("report.votes.npz").exists()


def test_a_page_holds_one_result():
    certify(VOTES, 1).save("report.html")
    text = Path("report.html").read_text("utf-8")
    Path("report.html").write_text(text + re.search("(?s)<template.*</template>", text)[0], "utf-8")
    assert "not a page that" in run("verify", "report.html", "report.votes.npz", status=1)


def test_explain_on_the_command_line():
    np.savez("a", votes=VOTES, labels=LABELS)
    assert "At r = 1, the main limit" in run("bound", "a.npz", "--r", "0,1,5", "--explain")
    assert '"limit": "size"' in run(
        "bound", "a.npz", "--r", "0,1,5", "--explain", "--require", "0", "--format", "json"
    )
