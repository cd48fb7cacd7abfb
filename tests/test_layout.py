"""Data flows one way through the package, as docs/architecture.md draws it."""

import ast
from pathlib import Path

import pytest

import fastcert

PACKAGE = Path(fastcert.__file__).parent
STAGES = [
    "_kernels _runtime records",
    "files",
    "votes",
    "problem",
    "bounds",
    "results api baselines checker",
    "report ensemble",
    "cli",
]
STAGE = {name: place for place, names in enumerate(STAGES) for name in names.split()}
MODULES = sorted(path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py")


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.relative_to(PACKAGE).as_posix())
def test_no_stage_imports_a_later_one(path):
    own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    imports = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
    names = [f"{node.module}.{alias.name}".split(".") for node in imports for alias in node.names]
    later = {name[1] for name in names if name[0] == "fastcert" and STAGE.get(name[1], 0) > STAGE[own]}
    # A result prints itself, by asking the output stage when it is shown.
    assert later <= ({"report"} if own in ("results", "baselines") else set())
