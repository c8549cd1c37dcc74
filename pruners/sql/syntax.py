"""The grammar of SQL, and the constructors of its trees."""

from importlib.resources import files

from chopchop import Grammar

GRAMMAR = Grammar(files("chopchop.grammars").joinpath("sql.lark").read_text("utf-8"), lexer="basic")
ast = GRAMMAR.ast
