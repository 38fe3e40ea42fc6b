"""Finds the operators, rules and passes. This is the one place where the framework reaches `mo.extensions`."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

from ..errors import Error, InternalError
from ..errors.hints import did_you_mean
from ..ops import Op, Registry
from ..rewrite import Pass, Phase, Rule, rewrite_pass, rules_in
from ..rewrite.passes import WRITERS_PASSES

_BUILT_IN = "mo.extensions"


@dataclass(eq=False, repr=False)
class Extensions:
    operators: Registry
    folders: tuple[Path, ...] = ()  # the user's
    files: list[Path] = field(default_factory=list)  # those of them that were imported
    own_passes: list[Pass] = field(default_factory=list)  # the user's
    own_rules: list[Rule] = field(default_factory=list)  # likewise
    warnings: list[str] = field(default_factory=list)

    @staticmethod
    def load(folders: Sequence[Path] = ()) -> Extensions:
        extensions = Extensions(_built_in_operators(), tuple(folder.resolve() for folder in folders))
        if folders:
            with extensions.blaming():
                extensions._load_folders()
        return extensions

    def _load_folders(self) -> None:
        from .folders import import_folder

        modules = [module for folder in self.folders for module in import_folder(folder, self.files)]
        for module in modules:
            self.operators.add_custom(_operators(module))
            self.own_passes += [value for value in vars(module).values() if _is_own_pass(value, module)]
        self.own_rules = rules_in(*modules)
        if self.own_rules:
            # Before the built-in ones, so that they see the model as it was exported.
            own = rewrite_pass("extension_rules", "Applies the rules of --extensions.", self.own_rules)
            self.own_passes.append(own.placed("middle", before=WRITERS_PASSES))
        if any("__classic__" in vars(module) for module in modules):
            self.own_passes += importlib.import_module("mo.plugins.classic").passes_of(modules, self.warnings)

    def passes(self, phase: Phase) -> list[Pass]:
        passes: list[Pass] = getattr(importlib.import_module(f"{_BUILT_IN}.passes"), phase)()
        for own in (own for own in self.own_passes if own.phase == phase):
            names, anchor = [step.name for step in passes], own.before or own.after
            if anchor == WRITERS_PASSES:
                anchor = next(step.name for step in passes if step.format)
            if anchor and anchor not in names:
                hint = did_you_mean(anchor, names) or "--list_passes names them."
                raise Error(f"the pass {own.name} is placed by '{anchor}', which is no {phase} pass", hint=hint)
            if own.before:
                passes.insert(names.index(anchor), own)
            else:
                # The back phase ends in a form that only the writers know.
                last = 0 if phase == "back" else len(passes)
                place = names.index(own.after) + 1 if own.after else last
                while place < len(passes) and passes[place] in self.own_passes:
                    place += 1
                passes.insert(place, own)
        return passes

    @cached_property
    def optional_names(self) -> set[str]:
        """The passes and rules that --skip takes."""
        passes = [step for phase in get_args(Phase) for step in self.passes(phase) if not step.is_required]
        return {name for step in passes for name in (step.name, *step.rule_names)}

    def check_skipped(self, names: Collection[str]) -> None:
        if not names:
            return
        passes = [step for phase in get_args(Phase) for step in self.passes(phase)]
        for name in names:
            if any(step.name == name and step.is_required for step in passes):
                raise Error(f"--skip: the pass {name} is required, and cannot be skipped")
            if name not in self.optional_names:
                hint = did_you_mean(name, sorted(self.optional_names)) or "--list_passes names them."
                raise Error(f"--skip: there is no pass or rule '{name}'", hint=hint)

    @contextmanager
    def blaming(self) -> Iterator[None]:
        """Turns an exception that passed through a user's file into an `Error` with that file and line."""
        try:
            yield
        except Exception as error:
            from traceback import walk_tb

            cause = error.__cause__ if isinstance(error, Error) and error.__cause__ else error
            places = [(frame.f_code.co_filename, line) for frame, line in walk_tb(cause.__traceback__)]
            if isinstance(cause, SyntaxError):
                places.append((cause.filename or "", cause.lineno or 0))
            own = [(file, line) for file, line in places if any(map(Path(file).is_relative_to, self.folders))]
            if not own:
                raise
            blamed = error if isinstance(error, Error) else Error("")
            text = cause.cause if isinstance(cause, Error) else f"{type(cause).__name__}: {cause}"
            where = f" ({own[-1][0]}, line {own[-1][1]})"
            blamed.cause = text.removesuffix(where) + where
            if isinstance(blamed, InternalError):
                blamed.hint = ""  # the bug is the extension's
            raise blamed from (None if cause is blamed else cause)


def _built_in_operators() -> Registry:
    package = importlib.import_module(f"{_BUILT_IN}.ops")
    rare = {name for names in package.RARE.values() for name in names}
    common = [name for name in _files(package) if name not in rare]
    later = {domain: partial(_operators_in, package.__name__, names) for domain, names in package.RARE.items()}
    return Registry(_operators_in(package.__name__, common), later)


def _files(package: ModuleType) -> list[str]:
    return [found.name for found in pkgutil.iter_modules(getattr(package, "__path__", []))]


def _operators_in(package: str, names: Sequence[str]) -> Iterator[type[Op]]:
    for name in names:
        module = importlib.import_module(f"{package}.{name}")
        yield from _operators(module)
        yield from _operators_in(module.__name__, _files(module))


def _operators(module: ModuleType) -> Iterator[type[Op]]:
    for value in vars(module).values():
        if isinstance(value, type) and issubclass(value, Op) and value.__module__ == module.__name__:
            yield value


def _is_own_pass(value: Any, module: ModuleType) -> bool:
    return isinstance(value, Pass) and value.home == module.__name__
