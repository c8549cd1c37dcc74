"""Which code made a record."""

import contextlib
import json
import platform
import subprocess
from importlib import metadata
from pathlib import Path

_PACKAGES = ("chopchop-decoding", "torch", "transformers", "tokenizers", "lark", "numpy")


def installed_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    if commit := _checkout_commit() or _installed_commit():
        versions["commit"] = commit
    return versions


def _checkout_commit() -> str:
    """Ends in `-dirty` if the package's files have changes."""
    root = Path(__file__).resolve().parent.parent

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", "-C", root, *arguments], text=True).strip()

    if (root / ".git").exists():
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            sources = ("chopchop", "experiments", "grammars", "pruners")
            changes = git("--no-optional-locks", "status", "--porcelain", "--", *sources)
            return git("rev-parse", "--short=7", "HEAD") + ("-dirty" if changes else "")
    return ""


def _installed_commit() -> str:
    """pip notes the commit when it installs from a git URL."""
    try:
        origin = json.loads(
            metadata.distribution(_PACKAGES[0]).read_text("direct_url.json") or "{}"
        )
    except metadata.PackageNotFoundError:
        return ""
    return str(origin.get("vcs_info", {}).get("commit_id", ""))[:7]
