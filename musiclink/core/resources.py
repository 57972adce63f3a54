"""Finds the rules and the model that ship with the package."""

import tomllib
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]


def shipped(folder: str) -> Path:
    """`rules` or `models`: beside the package in a checkout, inside it in a wheel."""
    installed = PACKAGE / "shipped" / folder
    return installed if installed.is_dir() else PACKAGE.parent / folder


def shipped_rules(name: str) -> dict[str, Any]:
    return tomllib.loads((shipped("rules") / f"{name}.toml").read_text(encoding="utf-8"))
