"""Data flows one way through the package, as docs/architecture.md draws it."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import fastcert

PACKAGE = Path(fastcert.__file__).parent
STAGES = [
    "_kernels _runtime records",
    "files",
    "votes",
    "problem",
    "bounds checker",
    "report",
    "results baselines",
    "api",
    "ensemble",
    "cli",
]
STAGE = {name: place for place, names in enumerate(STAGES) for name in names.split()}
MODULES = sorted(path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py")


def name_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


def imported_by(path):
    """The package's modules that a file imports anywhere: at its top, for typing, or inside a function."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level
            for alias in node.names:
                yield name if (name := f"{node.module}.{alias.name}") in NAMES else node.module


NAMES = {name_of(path): path for path in MODULES}
IMPORTS = {name: set(imported_by(path)) & NAMES.keys() for name, path in NAMES.items()}


def stage(name):
    return name.split(".")[1]


@pytest.mark.parametrize("name", NAMES)
def test_no_stage_imports_a_later_one(name):
    assert not [other for other in IMPORTS[name] if STAGE[stage(other)] > STAGE[stage(name)]]


def test_there_is_no_circle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(NAMES)


def test_the_checker_shares_only_plain_data_with_the_certifier():
    shared = {
        stage(other) for name in NAMES if stage(name) in ("checker", "records") for other in IMPORTS[name]
    }
    assert shared == {"checker", "records"}


def test_no_module_lies_loose():
    assert {path.stem for path in PACKAGE.glob("*.py")} == {"__init__", "api", "results"}
