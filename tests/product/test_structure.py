"""The shape of the source that the import contracts do not check."""

import ast

import pytest

from product import pages

MOST_IN_A_CYCLE = 10
MOST_ATTRIBUTES = 22


def test_import_cycles_are_small_and_stay_in_one_package():
    grimp = pytest.importorskip("grimp")
    graph = grimp.build_graph("inscope", exclude_type_checking_imports=True, cache_dir=None)
    for module in graph.modules:
        cycle = graph.find_upstream_modules(module) & graph.find_downstream_modules(module)
        assert len(cycle | {module}) <= MOST_IN_A_CYCLE, cycle
        assert len({name.rpartition(".")[0] for name in cycle | {module}}) == 1, cycle


def attributes_of(cls):
    fields = {node.target.id for node in cls.body if isinstance(node, ast.AnnAssign)}
    stores = (n for n in ast.walk(cls) if isinstance(n, ast.Attribute) and type(n.ctx) is ast.Store)
    return fields | {node.attr for node in stores if getattr(node.value, "id", "") == "self"}


def test_no_class_has_many_attributes():
    files = (pages.ROOT / "src").rglob("*.py")
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    sizes = {n.name: len(attributes_of(n)) for n in nodes if isinstance(n, ast.ClassDef)}
    assert max(sizes.values()) <= MOST_ATTRIBUTES, max(sizes, key=sizes.get)
