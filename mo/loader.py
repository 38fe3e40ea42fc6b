"""Finds the operators and passes. This is the one place where the framework reaches `mo.extensions`."""

import importlib
import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Literal

from .middle import Pass
from .ops import Op, Registry

_BUILT_IN = "mo.extensions"


@dataclass(frozen=True)
class Extensions:
    operators: Registry

    @staticmethod
    def load() -> "Extensions":
        return Extensions(Registry(cls for module in _modules(f"{_BUILT_IN}.ops") for cls in _operators(module)))

    def passes(self, phase: Literal["FRONT", "MIDDLE", "BACK"]) -> list[Pass]:
        return list(getattr(importlib.import_module(f"{_BUILT_IN}.passes"), phase))


def _modules(package: str) -> Iterator[ModuleType]:
    for found in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        yield importlib.import_module(found.name)


def _operators(module: ModuleType) -> Iterator[type[Op]]:
    for value in vars(module).values():
        if isinstance(value, type) and issubclass(value, Op) and value.__module__ == module.__name__:
            yield value
