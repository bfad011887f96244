"""The passage, and the sentence in it, that an answer with no citation most likely came from."""

from collections.abc import Mapping

from bot.features.documents.terms import StoredPassage
from bot.store.wording import Wording, stems_of
from bot.text.passages import sentences_of

MIN_SHARE = 1 / 2  # of a sentence's words
MIN_WORDS = 2
MAX_SENTENCES = 20


def closest_passage(answer: str, question: str, passages: Mapping[int, StoredPassage]) -> int | None:
    """Returns the ref of the one that holds most of a sentence, if more than the question's words."""
    asked = stems_of(question)
    held = {ref: stems_of(passage.searched_text) for ref, passage in passages.items()}
    matches = [
        (sentence.count_in(stems), -ref)
        for sentence in map(Wording, sentences_of(answer)[:MAX_SENTENCES])
        for ref, stems in held.items()
        if sentence.size >= MIN_WORDS
        and sentence.share_in(stems) >= MIN_SHARE
        and sentence.count_in(stems - asked)
    ]
    return -max(matches)[1] if matches else None


def closest_sentence(answer: str, question: str, passage: StoredPassage) -> str:
    wordings = Wording(answer), Wording(question)
    return max(
        sentences_of(passage.text),
        key=lambda sentence: sum(wording.count_in(stems_of(sentence)) for wording in wordings),
        default="",
    )
