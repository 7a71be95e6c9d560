"""Rules of the source that no linter holds."""

import ast
from collections import Counter
from pathlib import Path

import vitrail

PATHS = sorted(Path(vitrail.__file__).parent.rglob("*.py"))
NODES = [(path, node) for path in PATHS for node in ast.walk(ast.parse(path.read_text("utf-8")))]


def test_no_two_classes_share_a_name():
    names = Counter(node.name for _, node in NODES if isinstance(node, ast.ClassDef))
    assert len(names) > 50
    assert [name for name, count in names.items() if count > 1] == []


def test_a_statement_assigns_one_thing_or_swaps_two():
    packed = [
        f"{path.name}:{node.lineno}"
        for path, node in NODES
        if isinstance(node, ast.Assign)
        and isinstance(node.targets[0], ast.Tuple)
        and isinstance(node.value, ast.Tuple)
        and set(map(ast.unparse, node.targets[0].elts)) != set(map(ast.unparse, node.value.elts))
    ]
    assert packed == []
