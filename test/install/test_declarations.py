"""setup.py, the lock file and the code agree about dependencies."""

import ast
import sys
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]


def declared():
    call = next(
        n for n in ast.walk(ast.parse((ROOT / "setup.py").read_text())) if getattr(n, "arg", "") == "install_requires"
    )
    return {canonicalize_name(need.name): need for need in map(Requirement, ast.literal_eval(call.value))}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
            yield from {name.split(".")[0] for name in names if name} - {"amwi_ros", *sys.stdlib_module_names}


def test_every_import_is_declared_and_only_nodes_import_ros():
    manifest = ElementTree.parse(ROOT / "package.xml")
    from_ros = {element.text for tag in ("depend", "exec_depend") for element in manifest.iter(tag)}
    needs, providers = declared(), metadata.packages_distributions()
    from_pip = {module for module, names in providers.items() if needs.keys() & set(map(canonicalize_name, names))}
    undeclared = [
        f"{path.relative_to(ROOT)}: {module}"
        for path in (ROOT / "amwi_ros").rglob("*.py")
        for module in imports(path)
        if module not in from_pip and not (module in from_ros and "nodes" in path.relative_to(ROOT).parts)
    ]
    assert undeclared == []


def test_the_lock_pins_every_dependency_within_its_range():
    needs = declared()
    lines = (ROOT / "requirements/lock.txt").read_text().splitlines()
    pins = [(canonicalize_name(pin.name), next(iter(pin.specifier)).version) for pin in map(Requirement, lines[1:])]
    assert needs.keys() - dict(pins).keys() == set()
    assert [(name, version) for name, version in pins if name in needs and version not in needs[name].specifier] == []
