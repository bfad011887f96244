"""What import-linter cannot say."""

import ast
from collections import Counter
from graphlib import TopologicalSorter

import grimp

from tests.office import ROOT


def test_no_file_is_in_an_import_cycle_not_even_for_its_types():
    graph = grimp.build_graph("bot", "tools", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 100


def test_no_two_public_classes_share_a_name():
    files = [*ROOT.glob("bot/**/*.py"), *ROOT.glob("tools/**/*.py")]
    nodes = (node for file in files for node in ast.parse(file.read_text("utf-8")).body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef) and node.name[0] != "_")
    assert [name for name, count in names.items() if count > 1] == []
