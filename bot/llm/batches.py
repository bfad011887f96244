"""Embeds many passages within an embedder's limits, which only its refusals tell."""

import asyncio
from math import inf

from bot.llm.embeddings import Embedder, EmbeddingFailed, Vector

MAX_BATCH_SECONDS = 120
BUSY_PAUSES_S = (1, 2, 4, 8, 16, 32)  # together more than the minute by which rate limits count
LONGEST_WAIT_S = 120
SHORTEST_TEXT = 60  # characters; a text that is refused at this length is not refused for its length
HARMLESS_TEXT = "hello"


class Batches:
    """Sends texts in batches as full as the embedder takes, and shortens those that are too long for it."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._most_texts = inf
        self._most_taken = 0  # texts in one request
        self._alone_from = inf  # bytes of a text that is likely to be refused, and would fail its batch
        self._refused_texts = 0

    async def embed(self, texts: list[str]) -> dict[str, Vector]:
        """Returns the vectors by text, less those refused at any length. Raises EmbeddingFailed."""
        long = [text for text in texts if _size(text) >= self._alone_from]
        try:
            vectors = await self._together([text for text in texts if text not in long])
            for text in long:
                vectors |= await self._alone(text)
        except EmbeddingFailed as failure:
            self._embedder.report(failure)
            raise
        return vectors

    async def _together(self, texts: list[str]) -> dict[str, Vector]:
        if len(texts) < 2:
            return await self._alone(texts[0]) if texts else {}
        if len(texts) <= self._most_texts and (vectors := await self._request(texts)):
            return dict(zip(texts, vectors, strict=True))
        half, refused_before = (len(texts) + 1) // 2, self._refused_texts
        halves = await self._together(texts[:half]) | await self._together(texts[half:])
        if self._refused_texts == refused_before:  # so it was their number
            self._most_texts = min(self._most_texts, max(half, self._most_taken))
        return halves

    async def _alone(self, text: str) -> dict[str, Vector]:
        sent = text
        while not (vectors := await self._request([sent])):
            self._refused_texts += 1
            if len(sent) <= SHORTEST_TEXT:
                await self._embedder.embed([HARMLESS_TEXT], MAX_BATCH_SECONDS)  # raises if it refuses all
                return {}
            sent = sent[: len(sent) * 2 // 3]
        if sent != text:
            self._alone_from = min(self._alone_from, _size(text))
        elif _size(text) >= self._alone_from:
            self._alone_from = _size(text) + 1
        return {text: vectors[0]}

    async def _request(self, texts: list[str]) -> list[Vector] | None:
        """Embeds the texts, and waits while the embedder is busy. Returns None if it refuses them."""
        pauses = list(BUSY_PAUSES_S)
        while True:
            try:
                vectors = await self._embedder.try_to_embed(texts, MAX_BATCH_SECONDS)
            except EmbeddingFailed as failure:
                if failure.rejected:
                    return None
                if failure.wait_s is None or failure.wait_s > LONGEST_WAIT_S or not pauses:
                    raise
                await asyncio.sleep(max(failure.wait_s, pauses.pop(0)))
            else:
                self._most_taken = max(self._most_taken, len(texts))
                return vectors


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))  # nearer to tokens than characters are, across languages
