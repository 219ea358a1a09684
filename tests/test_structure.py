"""What the import contracts in pyproject.toml cannot say."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import evalspec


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
