"""The shape of the source: no import cycle, no private name abroad, one meaning for a class."""

import ast
from collections import defaultdict
from functools import cache
from pathlib import Path

import networkx as nx

ROOT = Path(__file__).parent.parent
FOLDERS = {
    "chopchop": "chopchop",
    "pruners": "chopchop.pruners",
    "experiments": "chopchop.experiments",
}
NAMED_TUPLE = {"_replace", "_asdict", "_fields", "_make", "_field_defaults"}


class Module:
    """What one file imports, defines and uses."""

    def __init__(self, name, path, source):
        self.name, self.path, self.folder = name, path, Path(path).parent
        self.nodes = list(ast.walk(ast.parse(source)))

    def imports(self):
        """Each imported module, with a name that is taken from it or `None`, and the statement."""
        package = self.name.split(".")[: None if self.path.endswith("__init__.py") else -1]
        for node in self.nodes:
            if isinstance(node, ast.Import):
                yield from ((alias.name, None, node) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else []
                source = ".".join([*base, *filter(None, [node.module])])
                yield from ((source, alias.name, node) for alias in node.names)

    def classes(self):
        return [node for node in self.nodes if isinstance(node, ast.ClassDef)]

    def defined(self):
        """The names of its functions, classes, variables and attributes."""
        for node in self.nodes:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                yield node.name
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                yield node.id
            elif is_own_attribute(node) and isinstance(node.ctx, ast.Store):
                yield node.attr


@cache
def project():
    modules = {}
    for folder, package in FOLDERS.items():
        for path in sorted((ROOT / folder).rglob("*.py")):
            parts = path.relative_to(ROOT / folder).with_suffix("").parts
            name = ".".join([package, *parts]).removesuffix(".__init__")
            modules[name] = Module(name, path.relative_to(ROOT).as_posix(), path.read_bytes())
    return modules


def is_private(name):
    return name.startswith("_") and not name.endswith("_") and name not in NAMED_TUPLE


def is_own_attribute(node):
    return isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in ("self", "cls")


def import_cycles(modules):
    graph = nx.DiGraph()
    for module in modules.values():
        excepted = {
            statement
            for owner in module.classes()
            if owner.name == "Constraint"
            for method in owner.body
            if getattr(method, "name", "").startswith("from_")
            for statement in ast.walk(method)
        }
        for source, name, statement in module.imports():
            target = f"{source}.{name}" if f"{source}.{name}" in modules else source
            if target in modules and statement not in excepted:
                graph.add_edge(module.name, target)
    return [sorted(group) for group in nx.strongly_connected_components(graph) if len(group) > 1]


def private_names_abroad(modules):
    """Imports, attributes and overrides of a private name that another folder defines."""
    homes, classes = defaultdict(set), {}
    for module in modules.values():
        classes |= {node.name: (module, node) for node in module.classes()}
        for name in filter(is_private, module.defined()):
            homes[name].add(module.folder)
    found = set()
    for module in modules.values():
        for source, name, _ in module.imports():
            if source in modules and modules[source].folder != module.folder:
                found |= {(module.path, name)} if is_private(name or "") else set()
        for node in module.nodes:
            folders = homes.get(node.attr) if isinstance(node, ast.Attribute) else None
            if folders and module.folder not in folders and not is_own_attribute(node):
                found.add((module.path, node.attr))
        for node in module.classes():
            for home, ancestor in ancestors(node, classes):
                if home.folder != module.folder:
                    found |= {(module.path, name) for name in members(node) & members(ancestor)}
    return sorted(found)


def ancestors(node, classes):
    found = [(None, node)]
    for _, each in found:
        bases = (base.value if isinstance(base, ast.Subscript) else base for base in each.bases)
        names = (getattr(base, "id", None) or getattr(base, "attr", None) for base in bases)
        found += [classes[name] for name in names if name in classes and classes[name] not in found]
    return found[1:]


def members(owner):
    """The private methods of a class, and the private attributes that it uses on itself."""
    names = {each.name for each in owner.body if isinstance(each, ast.FunctionDef)}
    names |= {node.attr for node in ast.walk(owner) if is_own_attribute(node)}
    return set(filter(is_private, names))


def ambiguous_classes(modules):
    """A leading underscore makes no difference."""
    places = defaultdict(list)
    for module in modules.values():
        for node in module.classes():
            places[node.name.lstrip("_")].append(module.path)
    return {name: paths for name, paths in places.items() if len(paths) > 1}


def test_no_modules_import_one_another():
    assert import_cycles(project()) == []


def test_no_private_name_is_used_from_another_folder():
    assert private_names_abroad(project()) == []


def test_no_class_name_has_two_meanings():
    # Each engine's integration exports the same thing under the same name.
    processors = [f"chopchop/integrations/{engine}.py" for engine in ("transformers", "vllm")]
    assert ambiguous_classes(project()) == {"ConstraintProcessor": processors}


def test_each_kind_of_fault_is_seen():
    low = """
if TYPE_CHECKING:
    from high.user import User
_LIMIT = 1
class Base:
    def _hook(self):
        self._state = 0
class _Row: ...
"""
    high = """
def later():
    from low.base import _LIMIT
class User(Base):
    def _hook(self, other):
        return other._state
class Row: ...
"""
    modules = {
        "low.base": Module("low.base", "low/base.py", low),
        "high.user": Module("high.user", "high/user.py", high),
    }
    assert import_cycles(modules) == [["high.user", "low.base"]]
    assert [name for _, name in private_names_abroad(modules)] == ["_LIMIT", "_hook", "_state"]
    assert ambiguous_classes(modules) == {"Row": ["low/base.py", "high/user.py"]}
