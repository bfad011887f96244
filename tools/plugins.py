"""Loads `plugins/*.py`. A file that fails costs only its own tools."""

import asyncio
import inspect
import sys
import traceback
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from tools.base import Json, Tool
from tools.decorator import DefinitionError, FunctionTool
from tools.output import Carrier, Output, as_output, as_output_of_items
from tools.registry import Registry
from tools.threads import SideLoop, in_thread

IMPORT_SECONDS = 20.0
# The folder is a package, so `from . import _shared` works and a `json.py` there hides nothing.
_PACKAGE = "deskhand_plugins"


def load_plugins(registry: Registry, folder: Path) -> None:
    """Adds the tools of each file whose name starts with neither `_` nor `.`."""
    for name in [name for name in sys.modules if name.partition(".")[0] == _PACKAGE]:
        del sys.modules[name]
    package = sys.modules[_PACKAGE] = module_from_spec(ModuleSpec(_PACKAGE, None, is_package=True))
    package.__path__ = [str(folder.absolute())]
    for path in sorted(folder.absolute().glob("[!_.]*.py")):
        source = f"{folder.name}/{path.name}"
        registry.provide(source, [])
        registry.report(source, _load(registry, source, path))


def _load(registry: Registry, source: str, path: Path) -> str | None:
    """Adds one file's tools, or returns why not."""
    imported = SideLoop(partial(_import_tools, path)).prepared
    try:
        error = imported.exception(IMPORT_SECONDS)
    except TimeoutError:
        return f"still importing after {IMPORT_SECONDS:g} s; move slow work into the tool"
    if error:
        return _explain(error, path)
    tools: list[Tool] = imported.result()
    names = [tool.name for tool in tools]
    for name in names:
        if "__" in name:
            return f"{name} has two underscores in a row, which is kept for MCP tools"
        if owner := registry.owner(name):
            return f"the name {name} is taken by {owner}"
        if names.count(name) > 1:
            return f"the name {name} is taken by another tool in this file"
    registry.provide(source, tools)
    return None if tools else "holds no @tool; start a helper file's name with _"


def _import_tools(path: Path, loop: SideLoop) -> list[Tool]:
    name = f"{_PACKAGE}.{path.stem.replace('.', '_')}"
    if name not in sys.modules:  # another plugin may have imported it
        spec = spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    found = {
        id(value): value for value in vars(sys.modules[name]).values() if isinstance(value, FunctionTool)
    }
    return [_off_the_bots_loop(tool, loop) for tool in found.values() if not _borrowed(tool, name)]


def _borrowed(tool: FunctionTool, module: str) -> bool:
    """Says whether a file only imported this tool, from another plugin or the built-ins, to call it."""
    home = tool.function.__module__ or ""
    return home != module and home.startswith((f"{_PACKAGE}.", "tools.")) and "._" not in home


def _off_the_bots_loop(tool: FunctionTool, loop: SideLoop) -> Tool:
    """Makes a tool run off the bot's loop. Its result is read there too, as an iterator runs plugin code."""

    async def run(arguments: Json, context: object) -> Output | Carrier:
        call, task = tool.bind(arguments, context), asyncio.current_task()
        assert task

        def read(value: Any) -> Any:
            later = inspect.isawaitable(value) or isinstance(value, AsyncIterator)
            if isinstance(value, Carrier):
                return value.map(partial(as_output, abandoned=task.cancelling))
            return value if later else as_output(value, abandoned=task.cancelling)

        async def on_its_loop(start: Callable[[], Any]) -> Output | Carrier:
            value = read(start())
            while inspect.isawaitable(value):
                value = read(await value)
            return value if isinstance(value, Output | Carrier) else await as_output_of_items(value)

        if inspect.iscoroutinefunction(tool.function):
            return await loop.run(on_its_loop, call)
        begun = await in_thread(lambda: read(call()))
        return begun if isinstance(begun, Output) else await loop.run(on_its_loop, lambda: begun)

    return replace(tool, run=run)


def _explain(error: BaseException, path: Path) -> str:
    """Names the line and the kind of failure. Most of an error's text is left out: it may hold a password."""
    if type(error) is RuntimeError and isinstance(error.__cause__, SystemExit | KeyboardInterrupt):
        error = error.__cause__
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
    ]
    if isinstance(error, SyntaxError):
        cause = f"{type(error).__name__}: {error.msg}"
        lines += [error.lineno] if error.filename == str(path) else []
    elif isinstance(error, DefinitionError):
        cause = str(error)
    elif isinstance(error, ImportError | NameError | AttributeError) and error.name:
        cause = f"{type(error).__name__} ({error.name})"
    else:
        cause = f"raised {type(error).__name__} on import"
    return f"line {lines[-1]}: {cause}" if lines else cause
