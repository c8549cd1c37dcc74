"""The `chopchop` command. Each subcommand is a module with a function `register(commands)`."""

from chopchop.cli.program import main

__all__ = ["main"]
