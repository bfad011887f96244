"""A request's bytes. Images are written straight from the prompt, and never copied whole."""

import json
import secrets
from collections.abc import AsyncIterator, Iterator, Sequence

from pydantic_core import to_json

from bot.llm.types import Json

IMAGE_SLOT = secrets.token_hex()  # stands for an image in a body; nobody can type it
_SLICE_CHARACTERS = 128 * 1024


class Request:
    def __init__(self, path: str, body: Json, images: Sequence[str], call_ids: set[str]) -> None:
        self.path = path
        self.call_ids = call_ids
        self._images = images
        encoded = _encoded(body)
        self._around_images = encoded.split(IMAGE_SLOT.encode()) if images else [encoded]
        self.text_bytes = len(encoded)

    def content(self) -> tuple[bytes | AsyncIterator[bytes], dict[str, str]]:
        """With the headers that it needs: not every server takes a body of unknown length."""
        if not self._images:
            return self._around_images[0], {}
        return self._streamed(), {"Content-Length": str(sum(map(len, self._pieces())))}

    async def _streamed(self) -> AsyncIterator[bytes]:
        for piece in self._pieces():
            yield piece

    def _pieces(self) -> Iterator[bytes]:
        for text, url in zip(self._around_images, [*self._images, ""], strict=True):
            yield text
            for start in range(0, len(url), _SLICE_CHARACTERS):
                yield to_json(url[start : start + _SLICE_CHARACTERS])[1:-1]


def _encoded(body: Json) -> bytes:
    try:
        return to_json(body)  # several times as fast as `json`
    except ValueError:  # half of a surrogate pair, from a model or a tool
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")
