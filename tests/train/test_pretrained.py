import numpy as np
from click.testing import CliRunner
from sklearn.datasets import make_blobs

from fastcert import CertifiedNeighborsClassifier
from train import pretrained


def test_the_table_holds_the_certificates_and_the_test_set_chooses_no_size(tmp_path, monkeypatch):
    monkeypatch.setitem(pretrained.STUDIES, "CIFAR-10", pretrained.Study({2: (3, 11)}, (0, 2), (400,)))
    X, y = make_blobs(400, 8, centers=3, random_state=0)

    def table(y_test):
        np.savez(tmp_path / "data.npz", x_train=X[:300], y_train=y[:300], x_test=X[300:], y_test=y_test)
        options = {"--cifar10": "data.npz", "--figure": "plot.png", "--runs": "runs"}
        result = CliRunner().invoke(pretrained.main, [f"{k}={tmp_path / v}" for k, v in options.items()])
        assert result.exit_code == 0, result.output
        return result.output

    mcr = CertifiedNeighborsClassifier().fit(X[:300], y[:300]).certify(X[300:], y[300:]).mcr
    right = table(y[300:])
    assert "| 11 members, chosen for r = 2 | 100.0% | 100.0% | 5 |" in right
    assert f"| Neighbours, untouched | 100.0% | 100.0% | {mcr} |" in right
    assert "| 11 members, chosen for r = 2 | 0.0% | 0.0% | - |" in table((y[300:] + 1) % 3)
    assert (tmp_path / "plot.png").stat().st_size
