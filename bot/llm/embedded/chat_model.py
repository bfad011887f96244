"""The embedded chat model, as an endpoint."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.config.settings import Settings
from bot.llm.embedded.launch import llama_server
from bot.llm.endpoint import Endpoint
from bot.llm.wire.quirks import Quirk

# A small model that is made to call a tool may write on until it is stopped.
_REQUEST_FIELDS = {"max_tokens": 512, "temperature": 0}
_QUIRKS = frozenset({Quirk.IGNORES_NAMED_CHOICE, Quirk.IGNORES_CHOICE_NONE, Quirk.TEXT_ONLY})


@asynccontextmanager
async def embedded_endpoint(settings: Settings) -> AsyncIterator[Endpoint]:
    async with llama_server("MODEL", settings.model) as (url, key):
        fields = _REQUEST_FIELDS | settings.model_extra_body
        quirks = _QUIRKS | {Quirk.TAKES_DOCUMENTS} if settings.model == "local" else _QUIRKS
        yield await Endpoint.open(url, key, "local", fields, quirks=quirks)
