"""The modules and classes of an environment, each read when the program first needs it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from functools import cached_property
from threading import RLock
from typing import Any

from . import forms
from .environment import Environment, ModuleFiles
from .reading import FunctionNode, StubReader
from .symbols import (
    ImportedName,
    InstanceAttribute,
    Symbol,
    SymbolTable,
    instance_attributes,
    symbols_of,
)
from .types import (
    ClassObject,
    ClassTable,
    FormalParameter,
    Instance,
    ModuleObject,
    PythonClass,
    Routine,
    TypeForm,
    Value,
    World,
    is_placeholder,
)

_MODULE_ATTRIBUTES = frozenset(
    f"__{name}__"
    for name in "name doc file path dict spec loader package builtins cached class all".split()
)


class Libraries:
    """Everything that can be imported from one environment."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self._known: dict[Hashable, Any] = {}
        self._lock = RLock()

    def once(self, key: Hashable, read: Callable[[], Any], meanwhile: Any = None) -> Any:
        """`read()`, remembered. A definition that leads back to itself finds `meanwhile` there."""
        with self._lock:
            if key not in self._known:
                self._known[key] = meanwhile
                try:
                    self._known[key] = read()
                except BaseException:
                    del self._known[key]
                    raise
            return self._known[key]

    def module(self, name: str) -> LibraryModule | None:
        """Also one that only stubs import, such as `_typeshed`."""

        def read() -> LibraryModule | None:
            files, environment = self.environment.find(name), self.environment
            if files is None or name == "typing_extensions":
                stub = environment.standard_stub(name)
                files = ModuleFiles(stub, files and files.source) if stub else files
            return files and LibraryModule(name, files, self)

        module: LibraryModule | None = self.once(name, read)
        return module

    def instance(self, name: str, *arguments: Value) -> Instance:
        if (cls := self._known.get(("class", name))) is None:
            module_name, _, last = name.rpartition(".")
            module = self.module(module_name)
            value = module and module.member(last)
            assert type(value) is ClassObject, name
            cls = self._known["class", name] = value.instance.cls
        return Instance(cls, arguments)


class LibraryModule(ModuleObject):
    """Its types come from its stub if it has one. Its names also come from its source."""

    def __init__(self, name: str, files: ModuleFiles, libraries: Libraries) -> None:
        self.name, self.files, self.libraries = name, files, libraries

    @cached_property
    def table(self) -> SymbolTable:
        context = self.libraries.environment.context
        if path := self.files.stub or self.files.source:
            return symbols_of(path, context)
        return SymbolTable((), context, is_stub=False)

    @cached_property
    def source_table(self) -> SymbolTable | None:
        """That of the source beside a stub, which leaves out what is private."""
        stub, source, *_ = self.files
        return symbols_of(source, self.libraries.environment.context) if stub and source else None

    @cached_property
    def reader(self) -> StubReader:
        return StubReader(self.global_value, self.libraries, self.table.is_stub)

    @property
    def hides_private_names(self) -> bool:
        return self.files.is_compiled

    @cached_property
    def names(self) -> frozenset[str] | None:
        if self.table.is_open or (self.files.is_compiled and not self.files.stub):
            return None
        if any(each is None or each.names_on_star() is None for each in self._stars(self.table)):
            return None
        submodules = self.libraries.environment.submodules(self.name)
        return self._defined() | submodules | _MODULE_ATTRIBUTES

    @cached_property
    def names_elsewhere(self) -> frozenset[str]:
        tables = [self.table, *[each.table for each in self._stars(self.table) if each]]
        return frozenset(name for table in tables for name in table.elsewhere)

    def _defined(self) -> frozenset[str]:
        def read() -> frozenset[str]:
            found: set[str] = set()
            for table in filter(None, (self.table, self.source_table)):
                found |= table.running
                for module in filter(None, self._stars(table)):
                    found |= module.names_on_star() or set()
                    # Without `__all__`, a star also brings the submodules that are loaded.
                    if not (module.source_table or module.table).lists_every_export:
                        found |= module._submodules_on_star()
            return frozenset(found)

        names: frozenset[str] = self.libraries.once((self, "names"), read, frozenset())
        return names

    def names_on_star(self) -> frozenset[str] | None:
        """What `import *` brings, or `None` if that cannot be told."""
        tables = [table for table in (self.table, self.source_table) if table]
        listed = frozenset(name for table in tables for name in table.exports)
        if all(table.lists_every_export for table in tables):
            return listed
        if self.table.is_open or (self.files.is_compiled and not self.files.stub):
            return None
        return listed | {name for name in self._defined() if not name.startswith("_")}

    def _submodules_on_star(self) -> frozenset[str]:
        inner = [each for each in self._stars(self.source_table or self.table) if each]
        below = [each for each in inner if each.name.startswith(f"{self.name}.")]
        own = self.libraries.environment.submodules(self.name)
        return own.union(*[each._submodules_on_star() for each in below])

    def _stars(self, table: SymbolTable) -> list[LibraryModule | None]:
        return [self.libraries.module(self._absolute(star)) for star in table.stars]

    def _absolute(self, imported: ImportedName) -> str:
        if not imported.level:
            return imported.module
        path = self.files.stub or self.files.source
        parts = self.name.split(".") + [""] * (path is not None and path.stem == "__init__")
        return ".".join(filter(None, [*parts[: -imported.level], imported.module]))

    def member(self, name: str) -> Value:
        value: Value = self.libraries.once((self, ".", name), lambda: self._member(name))
        return value

    def _member(self, name: str) -> Value:
        if special := forms.special_value(self.name, name, self.libraries):
            return special
        if symbols := self.table.symbols.get(name):
            return self.value_of(name, symbols, self.name, self.reader)
        for module in filter(None, self._stars(self.table)):
            if module.defines(name):
                return module.member(name)
        return self.libraries.module(f"{self.name}.{name}")

    def defines(self, name: str) -> bool:
        def read() -> bool:
            return any(each and each.defines(name) for each in self._stars(self.table))

        return name in self.table.symbols or self.libraries.once((self, "?", name), read, False)

    def global_value(self, name: str) -> Value:
        module = self if self.defines(name) else self.libraries.module("builtins")
        return module and module.member(name)

    def value_of(self, name: str, symbols: list[Symbol], owner: str, reader: StubReader) -> Value:
        """Of a name that `symbols` define, in this module or in a class of it."""
        functions = [each for each in symbols if isinstance(each, FunctionNode)]
        imports = [each for each in symbols if isinstance(each, ImportedName)]
        if len(functions) == len(symbols):
            return reader.function(f"{owner}.{name}", functions, owner != self.name)
        if imports:
            values = {self._imported(each) for each in imports}
            return values.pop() if len(values) == 1 and len(imports) == len(symbols) else None
        if len(symbols) == 1 and isinstance(symbols[0], ast.ClassDef):
            return ClassObject(Instance(LibraryClass(f"{owner}.{name}", symbols[0], self)))
        return reader.variable([each for each in symbols if not isinstance(each, ImportedName)])

    def _imported(self, imported: ImportedName) -> Value:
        module = self.libraries.module(self._absolute(imported))
        if module is None or imported.name is None:
            return module
        if module is self:
            return self.libraries.module(f"{self.name}.{imported.name}")
        return module.member(imported.name)


class LibraryClass(PythonClass):
    def __init__(self, name: str, node: ast.ClassDef, module: LibraryModule) -> None:
        self.name, self._node, self._module = name, node, module

    def __getattr__(self, name: str) -> Any:
        """The header is read on first use, since it may name the class itself."""
        if name not in (*forms.ClassHeader._fields, "parameters"):
            raise AttributeError(name)
        unknown = {**forms.ClassHeader((), None, False, False, True)._asdict(), "parameters": ()}
        return self._module.libraries.once((self, "header"), self._header, unknown)[name]

    def _header(self) -> dict[str, Any]:
        node, reader, libraries = self._node, self._module.reader, self._module.libraries
        is_stub = self._module.table.is_stub
        written = [reader.value(each, True) for each in node.bases]
        decorators = [reader.value(each) for each in node.decorator_list]
        if is_stub:  # A stub shows what its decorators have done.
            decorators = [each for each in decorators if forms.name_of(each) == forms.DATACLASS]
        metaclasses = [reader.value(k.value) for k in node.keywords if k.arg == "metaclass"]
        header = forms.class_header(decorators, written, metaclasses, libraries)
        listed = [each.denoted for each in written if type(each) is TypeForm and each.form]
        found = {**header._asdict(), "parameters": forms.variables_in(listed or header.bases)}
        vars(self).update(found)
        return found

    def table(self, world: World) -> ClassTable:
        return self._table

    @property
    def hides_private_names(self) -> bool:
        return self._module.table.is_stub and self._module.name not in ("builtins", "types")

    @cached_property
    def _symbols(self) -> SymbolTable:
        module = self._module
        context = module.libraries.environment.context
        return SymbolTable(self._node.body, context, module.table.is_stub)

    @cached_property
    def _assigned(self) -> tuple[dict[str, list[InstanceAttribute]], bool]:
        return ({}, False) if self._symbols.is_stub else instance_attributes(self._node)

    @cached_property
    def _table(self) -> ClassTable:
        module, short = self._module, self._node.name
        names = {*self._symbols.symbols, *self._assigned[0], *_slots(self._symbols)}
        names.update(name for name, test in self._symbols.elsewhere.items() if "platform" in test)
        names.update(module.table.attached.get(short, ()))
        for twin in module.source_table.symbols.get(short, ()) if module.source_table else ():
            if isinstance(twin, ast.ClassDef):
                table = SymbolTable(twin.body, module.libraries.environment.context, False)
                hidden = {*table.symbols, *instance_attributes(twin)[0], *_slots(table)}
                names.update(name for name in hidden if not name.endswith("__"))
        fields = tuple(filter(None, map(self._field, self._node.body))) if self.is_record else ()
        return ClassTable(_LazyMembers(names, self._member), fields, self._assigned[1])

    def _field(self, node: ast.stmt) -> FormalParameter | None:
        if not (isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)):
            return None
        reader = self._module.reader
        values = [reader.value(node.value)] if node.value else []
        return forms.field_of(node.target.id, reader.value(node.annotation, True), values)

    def _member(self, name: str) -> Value:
        value: Value = self._module.libraries.once((self, ".", name), lambda: self._read(name))
        return value

    def _read(self, name: str) -> Value:
        module, symbols = self._module, self._symbols.symbols.get(name, [])
        assigned = self._assigned[0].get(name, [])
        statements = [*symbols, *[each.statement for each in assigned]]
        is_declared = any(isinstance(each, ast.AnnAssign) for each in statements)
        if len(assigned) == 1 and not symbols and not is_declared:
            return self._assigned_value(*assigned[0])
        if not statements or (assigned and not is_declared):
            return None
        reader = StubReader(self._class_value, module.libraries, module.table.is_stub)
        value = module.value_of(name, statements, self.name, reader)
        # Whether a function that is only assigned will be bound to its object cannot be told.
        is_alias = type(value) is Routine and not isinstance(statements[0], FunctionNode)
        return None if is_alias and not is_declared else value

    def _class_value(self, name: str) -> Value:
        """An annotation may name a nested class or an alias, but seldom means a method."""
        symbols = self._symbols.symbols.get(name, [None])
        if isinstance(symbols[0], ast.ClassDef | ast.Assign) and (value := self._member(name)):
            return value
        return self._module.global_value(name)

    def _assigned_value(self, statement: ast.AST | None, method: FunctionNode) -> Value:
        module = self._module
        written = [*method.args.posonlyargs, *method.args.args, *method.args.kwonlyargs]
        parameters = {each.arg: each.annotation for each in written}
        for node in ast.walk(method):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                parameters[node.id] = None

        def lookup(name: str) -> Value:
            if name in parameters:
                return module.reader.annotation(parameters[name])
            return module.global_value(name)

        value = StubReader(lookup, module.libraries, False).variable([statement])
        return None if type(value) is Routine or is_placeholder(value) else value

    @cached_property
    def subclasses(self) -> tuple[PythonClass, ...]:
        found: list[PythonClass] = []
        names = {self._node.name}
        for name, (node, *_) in self._module.table.symbols.items():
            if isinstance(node, ast.ClassDef) and not names.isdisjoint(map(_named, node.bases)):
                names.add(name)
                if type(value := self._module.member(name)) is ClassObject:
                    found.append(value.instance.cls)
        return tuple(found)


class _LazyMembers(Mapping[str, Value]):
    def __init__(self, names: Collection[str], read: Callable[[str], Value]) -> None:
        self._names, self._read = names, read

    def __getitem__(self, name: str) -> Value:
        if name not in self._names:
            raise KeyError(name)
        return self._read(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _named(base: ast.expr) -> str:
    return getattr(base.value if isinstance(base, ast.Subscript) else base, "id", "")


def _slots(table: SymbolTable) -> list[str]:
    statements = [each for each in table.symbols.get("__slots__", ()) if isinstance(each, ast.AST)]
    constants = [n for each in statements for n in ast.walk(each) if isinstance(n, ast.Constant)]
    return [each.value for each in constants if isinstance(each.value, str)]
