"""What became of questions, and the cases. A question's words stay in the history, and go as that does."""

import json
from collections.abc import Collection, Sequence
from typing import NamedTuple

from bot.access.labels import Label
from bot.access.rules import Place
from bot.store.encoding import load_label
from bot.store.history import Origin
from bot.store.records import (
    BY_AUTHOR,
    IN_CHANNELS,
    IN_SERVER,
    LISTED,
    Records,
    Table,
    named_values,
    not_erased,
)


class Outcome(NamedTuple):
    """A question that was answered in a help channel, or from documents."""

    question_id: int
    server_id: int
    conversation_id: int
    channel_id: int
    private_thread: bool
    author_id: int
    slash: bool
    direct: bool  # nobody else saw the question
    label: str  # of the answer
    collections: str  # the locks of those that it drew on, as JSON
    no_source: bool
    solved: bool = False
    flagged: bool = False
    comment: str = ""
    shown_to: str = "[]"  # the editors' roles that the form named, as JSON

    @property
    def place(self) -> Place:
        return Place(self.server_id, self.conversation_id, self.channel_id, 0, self.private_thread)

    @property
    def origin(self) -> Origin:
        return Origin(self.place, self.question_id, self.slash)

    @property
    def is_gap(self) -> bool:
        """Whether the report lists it."""
        return self.flagged or self.no_source

    @property
    def answer_label(self) -> Label:
        return load_label(self.label)


class HelpCase(NamedTuple):
    """A question that a person has taken over, in a thread of a help channel."""

    id: int  # of the message that pinged the team
    server_id: int
    conversation_id: int
    channel_id: int
    private_thread: bool
    author_id: int
    team_id: int
    language: str
    question_id: int  # of the turn that led to it
    post_id: int  # of the message that shows the question; the ping's, if that holds a summary
    post_channel_id: int
    summary: str = ""
    solved: bool = False
    reminded: bool = False  # the second ping was sent, or was not needed

    @property
    def place(self) -> Place:
        return Place(self.server_id, self.conversation_id, self.channel_id, 0, self.private_thread)


def opening_of(outcome: Outcome, outcomes: Sequence[Outcome], cases: Sequence[HelpCase]) -> Outcome:
    """Returns the question that a line in a help thread follows up, such as "the ThinkPad", or that line."""
    thread_id, opening = outcome.conversation_id, None
    if thread_id == outcome.channel_id:
        return outcome
    handed_over = {case.question_id for case in cases}
    for one in outcomes:
        is_earlier = one.question_id < outcome.question_id and one.author_id == outcome.author_id
        if is_earlier and thread_id in (one.conversation_id, one.question_id) and not one.slash:
            opening = None if one.solved or one.question_id in handed_over else opening or one
    return opening or outcome


class Outcomes(Records):
    def tables(self) -> list[Table]:
        with_its_question = f"DELETE FROM help_questions WHERE question_id {LISTED}"
        questions = Table(
            "help_questions",
            BY_AUTHOR,
            IN_SERVER,
            history=IN_CHANNELS,
            age=f"{IN_SERVER} AND question_id < :before",
            messages=[with_its_question],
            answers=[f"{with_its_question} AND slash"],  # only the reply showed the question
            own=("comment",),
            counted=False,
            made_at="question_id",
            with_origin="flagged",
        )
        cases = Table(
            "help_cases",
            BY_AUTHOR,
            IN_SERVER,
            history=IN_CHANNELS,
            age=f"{IN_SERVER} AND id < :before",
            messages=[f"DELETE FROM help_cases WHERE post_id {LISTED}"],
            made_at="id",
        )
        return [questions, cases]

    async def add(self, outcome: Outcome) -> None:
        await self._db.run(f"REPLACE INTO help_questions {named_values(outcome._fields)}", outcome._asdict())

    async def one(self, server_id: int, question_id: int) -> Outcome | None:
        return next(iter(await self._outcomes("question_id = ?", server_id, question_id)), None)

    async def since(self, server_id: int, first_id: int) -> list[Outcome]:
        return await self._outcomes("question_id >= ?", server_id, first_id)

    async def solve(self, question_id: int) -> None:
        await self._db.run("UPDATE help_questions SET solved = 1 WHERE question_id = ?", (question_id,))

    async def flag(self, question_id: int, comment: str, role_ids: Collection[int]) -> None:
        sql = "UPDATE help_questions SET flagged = 1, comment = ?, shown_to = ? WHERE question_id = ?"
        await self._db.run(sql, (comment, json.dumps(list(role_ids)), question_id))

    async def words(self, origin: Origin, *, is_private: bool) -> tuple[str, str]:
        """Returns a question with all its lines, and its answer, as far as the history holds them."""
        said = f"""SELECT id, text, coalesce(answer, '') FROM messages
            WHERE server_id = :server AND conversation_id = :conversation AND {not_erased("messages")}
            AND id IN (SELECT :id UNION SELECT id FROM question_lines WHERE question_id = :id)"""
        kept = f"""SELECT id, text, coalesce(shown, answer) FROM private_turns
            WHERE id = :id AND :private AND {not_erased("private_turns")}"""
        values = {"server": origin.place.server_id, "conversation": origin.place.conversation_id}
        values |= {"id": origin.question_id, "private": is_private}
        rows = await self._db.scan(f"{said} UNION ALL {kept}", values)
        by_id = {message_id: (text, answer) for message_id, text, answer in rows}
        question = "\n".join(by_id[message_id][0] for message_id in sorted(by_id))
        return question, by_id.get(origin.question_id, ("", ""))[1]

    async def add_case(self, case: HelpCase) -> None:
        await self._db.run(f"REPLACE INTO help_cases {named_values(case._fields)}", case._asdict())

    async def case(self, case_id: int) -> HelpCase | None:
        return next(iter(await self._cases("id = ?", case_id)), None)

    async def cases_about(self, question_id: int = 0, thread_id: int = 0) -> list[HelpCase]:
        """Returns the cases that this question led to, and those in this thread, oldest first."""
        return await self._cases("(question_id = ? OR conversation_id = ?)", question_id, thread_id)

    async def cases_since(self, server_id: int, first_id: int) -> list[HelpCase]:
        return await self._cases("server_id = ? AND id >= ?", server_id, first_id)

    async def cases_to_remind(self, before_id: int) -> list[HelpCase]:
        return await self._cases("NOT solved AND NOT reminded AND id < ?", before_id)

    async def solve_case(self, case_id: int) -> bool:
        """Marks a case as solved. Returns False if it was solved already."""
        sql = "UPDATE help_cases SET solved = 1 WHERE id = ? AND NOT solved RETURNING 1"
        return bool(await self._db.run(sql, (case_id,)))

    async def note_reminded(self, case_id: int) -> None:
        await self._db.run("UPDATE help_cases SET reminded = 1 WHERE id = ?", (case_id,))

    async def _outcomes(self, condition: str, *values: int) -> list[Outcome]:
        found = f"server_id = ? AND {condition} AND {not_erased('help_questions')}"
        sql = f"SELECT {', '.join(Outcome._fields)} FROM help_questions WHERE {found} ORDER BY question_id"
        return list(map(Outcome._make, await self._db.run(sql, values)))

    async def _cases(self, condition: str, *values: int) -> list[HelpCase]:
        found = f"{condition} AND {not_erased('help_cases')}"
        sql = f"SELECT {', '.join(HelpCase._fields)} FROM help_cases WHERE {found} ORDER BY id"
        return list(map(HelpCase._make, await self._db.run(sql, values)))
