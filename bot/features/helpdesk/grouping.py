"""Puts like questions together: by their words, and by their meaning where there is an embedder."""

import asyncio
import re
from collections.abc import Sequence

from bot.agent.library import DocumentLibrary
from bot.store.wording import stems_of
from bot.text.keywords import HAN_RUN
from bot.text.telling import telling_words

MAX_COMPARED_CHARACTERS = 200
SHARED = 0.6  # of the shorter question's words
# Each embedder has its own cosine for texts that have nothing in common. These measure it.
UNRELATED = [
    "When is the next payday?",
    "My printer jams on thick paper",
    "会议室怎么预订？",
    "Who approves travel to Brazil?",
]
MAX_UNRELATED_COSINE = 0.8
ALIKE = 0.55  # of the way from that cosine to 1

# Words that come with a question on any subject at work.
_COMMON = re.compile(
    r"\b(?:office|company|work|policy|rules?|allow(?:ed)?|bring|anyone|know|need|help|possible)\b"
    "|办公室|公司|上班|政策|规定|允许|请问|可以|怎么|如何|什么|是否|有没有|我们|[我你的了吗呢吧啊是不有在能到来去要想带]",
    re.IGNORECASE,
)


async def groups_of(texts: list[str], library: DocumentLibrary) -> list[list[int]]:
    """Returns the positions of like texts, the largest group first. Each starts with its most typical."""
    texts = [text[:MAX_COMPARED_CHARACTERS] or "?" for text in texts]
    vectors = await library.vectors([*texts, *UNRELATED]) if len(texts) > 1 else []
    return await asyncio.to_thread(grouped, texts, vectors)


def grouped(texts: list[str], vectors: Sequence[Sequence[float]] = ()) -> list[list[int]]:
    words = list(map(_words, texts))
    alike = [{other for other, its in enumerate(words) if _share_most(own, its)} for own in words]
    if vectors:
        for one, other in _near_pairs(vectors, len(texts)):
            alike[one].add(other)
    left, groups = set(range(len(texts))), []
    while left:
        typical = max(sorted(left), key=lambda one: len(alike[one] & left))
        near = alike[typical] & left
        near |= {one for one in left if len(alike[one] & near) > 1}  # one likeness alone may be chance
        groups.append([typical, *sorted(near - {typical})])
        left -= set(groups[-1])
    return groups


def _words(text: str) -> set[str]:
    """Returns the stems of its telling words, and its Chinese characters one by one."""
    text = _COMMON.sub(" ", text)
    return stems_of(" ".join(telling_words(HAN_RUN.sub(" ", text)))).union(*HAN_RUN.findall(text))


def _share_most(one: set[str], other: set[str]) -> bool:
    shared, (fewer, more) = len(one & other), sorted([len(one), len(other)])
    return shared > SHARED * fewer and (shared > 1 or more <= 3)


def _near_pairs(vectors: Sequence[Sequence[float]], count: int) -> list[list[int]]:
    import numpy as np  # it is large, and only an embedder needs it

    matrix = np.array(vectors, np.float32)
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
    cosines = np.einsum("ik,jk", matrix, matrix)
    unrelated = min(cosines[count:, count:][np.triu_indices(len(UNRELATED), 1)].mean(), MAX_UNRELATED_COSINE)
    are_near = cosines[:count, :count] >= unrelated + ALIKE * (1 - unrelated)
    pairs: list[list[int]] = np.argwhere(are_near).tolist()
    return pairs
