"""The package's imports run one way, and its names are unambiguous."""

import ast
import inspect
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

from support import ROOT

LAYERS = [
    {"__main__", "__init__"},
    {"cli"},
    {"app"},
    {"pipeline", "scoring"},
    {"analysis", "graph"},
    {"reports", "writers"},
    {"analyses"},
    {"sample", "document"},
    {"reading"},
    {"core"},
    {"numerics", "templates"},
]
ANALYSIS_AREAS = ["exploration", "measurement", "relations", "market"]
MODULE_PATHS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "surveyfa").rglob("*.py")
}
SYNTAX_TREES = {module: ast.parse(path.read_bytes()) for module, path in MODULE_PATHS.items()}


def iter_imports(module):
    for node in ast.walk(SYNTAX_TREES[module]):
        if isinstance(node, ast.ImportFrom) and node.module in MODULE_PATHS:
            yield from (
                name if (name := f"{node.module}.{alias.name}") in MODULE_PATHS else node.module
                for alias in node.names
            )
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULE_PATHS)


IMPORTS = {module: set(iter_imports(module)) for module in MODULE_PATHS}
IMPORT_PAIRS = {(importer, imported) for importer, modules in IMPORTS.items() for imported in modules}


def get_layer(module):
    return f"{module}.__init__".split(".")[1]


def get_analysis(module):
    """Return the area and the analysis that `module` belongs to, or None."""
    parts = module.split(".")
    return (
        (parts[2], parts[3])
        if parts[1:2] == ["analyses"] and parts[3:] and parts[2] in ANALYSIS_AREAS
        else None
    )


def test_modules_have_no_import_cycle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(MODULE_PATHS)


def test_each_layer_imports_only_from_lower_layers():
    depths = {name: depth for depth, names in enumerate(LAYERS) for name in names}
    layer_pairs = {(get_layer(importer), get_layer(imported)) for importer, imported in IMPORT_PAIRS}
    assert not {
        (upper, lower) for upper, lower in layer_pairs if upper != lower and depths[upper] >= depths[lower]
    }


def test_analyses_have_no_import_cycle_and_import_only_earlier_areas():
    dependencies = defaultdict(set)
    for importer, imported in (map(get_analysis, pair) for pair in IMPORT_PAIRS):
        if importer and imported and importer != imported:
            dependencies[importer].add(imported)
            assert ANALYSIS_AREAS.index(imported[0]) <= ANALYSIS_AREAS.index(importer[0])
    assert len(list(TopologicalSorter(dependencies).static_order())) > 20


def test_only_the_graph_and_the_pipeline_know_about_stages():
    importers = {
        get_layer(importer) for importer, imported in IMPORT_PAIRS if imported.endswith(".core.stages")
    }
    assert importers == {"core", "graph", "pipeline"}


def test_pages_and_computations_do_not_import_each_other():
    package_modules = [
        module
        for module, path in MODULE_PATHS.items()
        if get_analysis(module) and path.parent.name not in ANALYSIS_AREAS
    ]
    pages = {module for module in MODULE_PATHS if {"pages", "wording"} & set(module.split("."))}
    computations = {
        module for module in package_modules if module not in pages and not module.endswith(".result")
    }
    assert not {pair for pair in IMPORT_PAIRS if pages & set(pair) and computations & set(pair)}


def test_public_class_names_are_unique():
    counts = Counter(
        node.name for tree in SYNTAX_TREES.values() for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert not [name for name, count in counts.items() if count > 1]


def test_the_test_directories_mirror_the_packages():
    directories = {path.parent.relative_to(ROOT / "tests") for path in (ROOT / "tests").rglob("test_*.py")}
    assert {directory for directory in directories if not (ROOT / "surveyfa" / directory).is_dir()} == {
        Path("reports/numbers")
    }


def test_every_functions_annotations_can_be_evaluated():
    """`inspect.signature`, and with it a notebook's help, evaluates them."""
    functions = [
        function
        for name in MODULE_PATHS.keys() - {"surveyfa.__main__"}
        for member in list(vars(import_module(name)).values())
        if getattr(member, "__module__", None) == name
        for function in (vars(member).values() if isinstance(member, type) else [member])
        if inspect.isfunction(function)
    ]
    assert len([inspect.signature(function) for function in functions]) > 2000
