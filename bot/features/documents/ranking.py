"""Puts what keywords and meaning have found into one order."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from bot.access.labels import Lock
from bot.features.documents.terms import StoredPassage
from bot.store.wording import Wording, stems_of

ABOUT_AS_GOOD = 0.8  # of the best score
BEHIND_PROSE = 0.7  # of its score
MAX_OF_A_TABLE = 3  # passages, before any others that were found
COMPARED_PROSE = 3  # passages
ENOUGH_WORDS = 0.5  # of the query's, for a saved answer to fit by its words alone

Scores = Mapping[int, float]  # by passage


def best_of_each(many: Iterable[Scores]) -> dict[int, float]:
    merged: dict[int, float] = {}
    for scores in many:
        merged |= {key: max(score, merged.get(key, score)) for key, score in scores.items()}
    return merged


def fused(by_keyword: Scores, by_meaning: Scores, chinese: Mapping[int, bool], asked_in: set[bool]) -> Scores:
    """Weighs both kinds the same. `chinese` holds the passages that have a vector.

    A passage is not marked down for a kind that could not have found it: keywords, if it is in another
    language than the query, or meaning, if it has no vector yet.
    """
    keyword, meaning = _scaled(by_keyword), _scaled(by_meaning)

    def score(passage_id: int) -> float:
        words, sense = keyword.get(passage_id, 0), meaning.get(passage_id, 0)
        if passage_id not in chinese:
            return words
        mean = (words + sense) / 2
        return mean if chinese[passage_id] in asked_in else max(mean, sense)

    return {passage_id: score(passage_id) for passage_id in keyword | meaning}


def ordered(
    found: Sequence[StoredPassage], scores: Scores, wordings: Sequence[str], is_costly: Callable[[Lock], bool]
) -> list[StoredPassage]:
    """Orders the passages that were found, best first. A costly one stays only if it is about the best."""
    scores = _with_rows_behind_prose(found, scores, wordings)
    found = sorted(found, key=lambda passage: -scores[passage.id])
    costly = set(filter(is_costly, {passage.lock for passage in found}))
    first: list[StoredPassage] = []
    last: list[StoredPassage] = []
    seen: Counter[tuple[int, int]] = Counter()
    texts: set[str] = set()
    for passage in found:
        if passage.lock not in costly or scores[passage.id] >= ABOUT_AS_GOOD * scores[found[0].id]:
            seen[table := (passage.document_id, passage.table)] += 1
            is_more_of_the_same = passage.text in texts or (passage.table and seen[table] > MAX_OF_A_TABLE)
            (last if is_more_of_the_same else first).append(passage)
            texts.add(passage.text)
    return _with_answers_before_older(first + last, scores, wordings)


def _with_answers_before_older(
    found: list[StoredPassage], scores: Scores, wordings: Sequence[str]
) -> list[StoredPassage]:
    """Moves each saved answer before the first older passage that fits no better, as it may correct that."""
    if not (answers := [passage for passage in found if passage.editor_id is not None]):
        return found
    asked, shares = list(map(Wording, wordings)), {}
    for passage in found:
        stems = stems_of(passage.searched_text)
        shares[passage.id] = max(wording.share_in(stems) for wording in asked)

    def goes_before(answer: StoredPassage, other: StoredPassage) -> bool:
        is_newer = (answer.updated, answer.document_id) > (other.updated, other.document_id)
        # Among few passages, scaling sets the scores far apart, so the words count too.
        has_the_words = shares[answer.id] >= max(shares[other.id], ENOUGH_WORDS)
        scores_as_well = scores[answer.id] >= ABOUT_AS_GOOD * scores[other.id]
        return is_newer and (has_the_words or scores_as_well)

    for answer in answers:
        place = next(at for at, other in enumerate(found) if other is answer or goes_before(answer, other))
        found.remove(answer)
        found.insert(place, answer)
    return found


def _with_rows_behind_prose(
    found: Sequence[StoredPassage], scores: Scores, wordings: Sequence[str]
) -> Scores:
    """Puts rows, which score high by repeating a word, behind prose that holds as much of the query."""
    rows = [passage for passage in found if passage.table]
    prose = [passage for passage in found if not passage.table][:COMPARED_PROSE]
    if not rows or not prose:
        return scores
    asked = Wording(" ".join(wordings))

    def words_in(passage: StoredPassage) -> tuple[float, float]:
        return asked.count_in(stems_of(passage.searched_text)), asked.count_in(stems_of(passage.title))

    best = max(prose, key=words_in)
    to_beat = words_in(best)
    behind = [row.id for row in rows if words_in(row) <= to_beat] if any(to_beat) else []
    # The prose takes their place, as the rows have pressed its score down.
    lifted = max(scores[passage_id] for passage_id in [best.id, *behind])
    return {**scores, **{row_id: scores[row_id] * BEHIND_PROSE for row_id in behind}, best.id: lifted}


def _scaled(scores: Scores) -> dict[int, float]:
    """Scales scores to run from 0 to 1."""
    low, high = min(scores.values(), default=0), max(scores.values(), default=0)
    return {key: (score - low) / (high - low) if high > low else 1 for key, score in scores.items()}
