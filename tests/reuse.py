"""What every start of the bot works out alike is worked out once for each process of the suite.

The bot's own code does it the first time, and every time in a real `deskhand` process.
"""

import copy
import functools
import json
import os
import tempfile
from pathlib import Path
from typing import get_type_hints

import httpx2
from discord import app_commands

from bot.store.connection import DatabaseFile
from bot.store.files import prepare
from tools import decorator


def remember_results(patch):
    """Makes the slow, pure steps of a start remember their results."""
    _remember(patch, httpx2, "create_ssl_context", _certificates)
    _remember(patch, decorator, "_describe", _definition, lambda made: (made[0], copy.deepcopy(made[1])))
    for kind in (app_commands.Command, app_commands.Group):
        _remember_translations(patch, kind)


@functools.cache
def empty_database():
    """Returns the bytes of a database that has had every migration."""
    with tempfile.TemporaryDirectory() as folder:
        return Path(prepare(DatabaseFile(f"{folder}/empty.db")).path).read_bytes()


def _certificates(*arguments, **options):
    return repr([arguments, options, os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR")])


def _definition(function, parameters, notes):
    """Identifies a tool of Deskhand's own. Those of tests and plugins are described every time."""
    if str(function.__module__).startswith(("bot.", "tools.builtin.")):
        return function.__code__, repr([get_type_hints(function, include_extras=True), parameters, notes])
    return None


def _remember(patch, owner, name, key_of, handed_out=lambda result: result):
    work, results = getattr(owner, name), {}

    def remembering(*arguments, **options):
        if (key := key_of(*arguments, **options)) is None:
            return work(*arguments, **options)
        if key not in results:
            results[key] = work(*arguments, **options)
        return handed_out(results[key])

    patch.setattr(owner, name, remembering)


def _remember_translations(patch, kind):
    translate, results = kind.get_translated_payload, {}

    async def remembering(command, tree, translator):
        key = type(translator), command.qualified_name, json.dumps(command.to_dict(tree))
        if key not in results:
            results[key] = json.dumps(await translate(command, tree, translator))
        return json.loads(results[key])

    patch.setattr(kind, "get_translated_payload", remembering)
