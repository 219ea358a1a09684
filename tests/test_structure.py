"""What the import contracts in pyproject.toml cannot say."""

import ast
import tomllib
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import evalspec
from evalspec.statements.table import STATEMENTS

ROOT = Path(__file__).parent.parent
TOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]


def test_no_files_import_each_other_in_a_circle():
    """Imports for types alone count, and so do those inside functions."""
    graph = grimp.build_graph("evalspec", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # Raises, and names the circle.
    assert order.index("evalspec.errors") < order.index("evalspec.session")


def test_each_class_name_has_one_meaning():
    names = Counter(
        node.name
        for file in Path(evalspec.__file__).parent.rglob("*.py")
        for node in ast.parse(file.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_the_wheel_has_every_folder():
    """An editable install finds a folder that is not listed, so no other test would notice."""
    folders = {
        ".".join(file.parent.relative_to(ROOT).parts) for file in ROOT.glob("evalspec/**/*.py")
    }
    listed = TOOLS["setuptools"]

    assert set(listed["packages"]) == folders | listed["package-dir"].keys()


def test_the_folder_of_every_statement_is_protected():
    contracts = TOOLS["importlinter"]["contracts"]
    protected = {name for each in contracts for name in each.get("protected_modules", ())}

    assert {f"evalspec.statements.{word}" for word in STATEMENTS} <= protected
