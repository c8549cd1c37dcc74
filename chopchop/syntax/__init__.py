"""Grammars: Lark in, lexing on bytes, and the Earley chart."""
