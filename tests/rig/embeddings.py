"""An embeddings endpoint with no model behind it: texts that share words get nearby vectors."""

import asyncio
import base64
import hashlib
import math
import re
import struct
from collections.abc import Callable

from aiohttp import web

from .world import Json

MAX_INPUTS = 2048
CHINESE = "\u3400-\u9fff"


def embed(text: str, dimensions: int) -> list[float]:
    """A hashed bag of words, of length 1. Chinese has no spaces, so it counts by characters and pairs."""
    words = re.findall(rf"[{CHINESE}]|[^\W{CHINESE}]+", text.casefold())
    pairs = re.findall(rf"(?=([{CHINESE}]{{2}}))", text)
    vector = [0.0] * dimensions
    for term in words + pairs or [text]:
        digest = hashlib.blake2b(term.encode(errors="replace"), digest_size=8).digest()
        vector[int.from_bytes(digest) % dimensions] += 1
    length = math.hypot(*vector)
    return [value / length for value in vector]


class Embeddings:
    def __init__(self, violations: list[str]) -> None:
        self.dimensions, self.delay_s = 256, 0.0
        self.error: tuple[int, Json] | None = None
        self.refuse: Callable[[Json], tuple[int, Json] | None] = lambda body: None
        self.requests: list[Json] = []
        self._violations = violations

    @property
    def texts(self) -> list[str]:
        """Everything that was sent to be embedded."""
        return [text for body in self.requests for text in _inputs(body)]

    async def serve(self, http: web.Request) -> web.Response:
        body = await http.json()
        self.requests.append(body)
        texts = _inputs(body)
        if not 0 < len(texts) <= MAX_INPUTS or not all(text and isinstance(text, str) for text in texts):
            self._violations.append(problem := f"input must be 1 to {MAX_INPUTS} texts, none of them empty")
            return web.json_response({"error": {"message": problem}}, status=400)
        await asyncio.sleep(self.delay_s)
        if error := self.error or self.refuse(body):
            return web.json_response({"error": error[1]}, status=error[0])
        encode = _base64 if body.get("encoding_format") == "base64" else list
        vectors = [encode(embed(text, body.get("dimensions") or self.dimensions)) for text in texts]
        data = [{"object": "embedding", "index": n, "embedding": vector} for n, vector in enumerate(vectors)]
        usage = dict.fromkeys(("prompt_tokens", "total_tokens"), sum(len(text) // 4 + 1 for text in texts))
        return web.json_response({"object": "list", "model": body.get("model"), "data": data, "usage": usage})


def _inputs(body: Json) -> list[str]:
    given = body.get("input")
    return given if isinstance(given, list) else [given]


def _base64(vector: list[float]) -> str:
    return base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
