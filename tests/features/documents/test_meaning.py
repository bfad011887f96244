import pytest

from bot.features.documents import indexing, passages
from bot.features.documents.ranking import fused
from bot.store.connection import StorageError
from tests.features.documents.helpers import HANDBOOK, add, found

LEAVE, LAPTOP = "You get 25 days of leave.", "A laptop lasts three years."


async def embedded(office, count, model="rig-embed"):
    sql = "SELECT count(*), count(*) FILTER (WHERE model GLOB ?) FROM passage_vectors"
    await office.until(lambda: office.sql(sql, f"{model} *") == [(count, count)], "the vectors")


@pytest.fixture
async def office(empty_office):
    office = await empty_office.open(EMBEDDING_MODEL="rig-embed")
    await add(office, "handbook.md", HANDBOOK, "handbook", readers=office.server.everyone)
    await embedded(office, 2)
    return office


async def test_meaning_finds_what_keywords_leave_out_but_nothing_locked_or_replaced(office):
    await add(office, "pay.txt", b"You get a bonus.", "pay", readers=office.hr)
    await embedded(office, 3)
    # To keywords, "you" is a stop word here. The rig's vectors count it.
    assert await found(office, office.bob, "you xylophone") == [LEAVE, LAPTOP]
    await add(office, "handbook.md", b"All is new.", "handbook")
    await embedded(office, 2)
    assert await found(office, office.bob, "you xylophone") == ["All is new."]


@pytest.mark.parametrize("fault", [{"error": (503, {"message": "down"})}, {"delay_s": 30}])
async def test_keywords_answer_when_the_embedder_does_not(office, fault):
    vars(office.model.embeddings).update(fault)
    await add(office, "new.txt", b"Quokka.", "handbook")
    assert await found(office, office.bob, "quokka") == ["Quokka."]


async def test_a_new_model_embeds_again_and_a_restart_does_not(office):
    office.model.embeddings.dimensions = 64
    await office.open(EMBEDDING_MODEL="other")
    await embedded(office, 2, "other")
    await office.open()
    office.model.embeddings.requests.clear()
    assert await found(office, office.bob, "you xylophone") == [LEAVE, LAPTOP]
    assert office.model.embeddings.texts == ["you xylophone"]


async def test_vectors_of_a_new_size_under_the_same_name_are_all_made_again(office):
    office.model.embeddings.dimensions = 64
    await found(office, office.bob, "leave")
    sizes = "SELECT length(vector) FROM passage_vectors"
    await office.until(lambda: office.sql(sizes) == [(64,), (64,)], "the new vectors")
    assert await found(office, office.bob, "you xylophone") == [LEAVE, LAPTOP]


async def test_sync_returns_once_all_is_embedded(office):
    await office.close()
    (office.home / "docs").mkdir()
    (office.home / "docs/a.md").write_text("".join(f"# Rule {n}\nText.\n" for n in range(100)))
    status, _, progress = await office.run("docs", "sync", "docs", "--collection", "rules")
    assert status == 0 and "Embedded 100 of 100" in progress
    assert office.sql("SELECT count(*) FROM passage_vectors") == [(102,)]

    server = office.model.embeddings
    server.dimensions = 64
    server.refuse = lambda body: (400, {}) if any("Rule 7\n" in text for text in body["input"]) else None
    status, _, said = await office.run("docs", "sync", "docs", "--collection", "rules")
    assert status == 1 and "only keywords find it: a.md › Rule 7" in said
    assert office.sql("SELECT count(*), max(length(vector)) FROM passage_vectors") == [(101, 64)]
    server.error = (401, {})
    status, _, said = await office.run("docs", "sync", "docs", "--collection", "rules")
    assert status == 1 and "status 401" in said


async def test_a_large_library_is_searched_by_its_rarer_words(office, monkeypatch):
    await office.open(EMBEDDING_MODEL="none")
    for name, value in {"SMALL_LIBRARY": 10, "MAX_MATCHES": 9}.items():
        monkeypatch.setattr(passages, name, value)
    await add(office, "a.md", "".join(f"# {n}\nDays go by.\n" for n in range(20)).encode(), "handbook")
    assert await found(office, office.bob, "days leave laptop three years xylophone") == [LAPTOP, LEAVE]
    assert len(await found(office, office.bob, "days")) == 8


def test_a_passage_is_not_marked_down_for_a_kind_of_search_that_could_not_find_it():
    by_keyword, by_meaning = {1: 9, 2: 8, 5: 1}, {3: 0.9, 4: 0.9, 1: 0.5, 5: 0.1}
    chinese = {1: False, 3: True, 4: False, 5: False}  # 2 has no vector yet
    scores = fused(by_keyword, by_meaning, chinese, asked_in={False})
    assert sorted(scores, key=scores.get, reverse=True) == [3, 2, 1, 4, 5]


async def test_embedding_goes_on_after_the_database_has_failed(office, monkeypatch, caplog):
    insert, failures = indexing._insert, [StorageError("database is locked")]

    def failing_once(*arguments):
        if failures:
            raise failures.pop()
        insert(*arguments)

    monkeypatch.setattr(indexing, "_insert", failing_once)
    await add(office, "new.txt", b"Quokka.", "handbook")
    await embedded(office, 3)
    assert "by keyword alone for now. database is locked" in caplog.text
