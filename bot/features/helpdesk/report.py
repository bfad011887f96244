"""`/helpdesk report`: what became of the questions that this reader may see."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bot.access.labels import Label, channel_lock
from bot.access.rules import Place
from bot.access.viewer import Viewer
from bot.agent.library import DocumentLibrary
from bot.agent.profiles import Profiles
from bot.clock import id_at, id_days_ago, time_of
from bot.discord.commands.audit import time_since
from bot.discord.commands.context import CommandContext, admins, anyone
from bot.discord.commands.declaring import slash
from bot.discord.incoming.verifier import Verifier
from bot.discord.places import link_to
from bot.discord.ui.screens import Screen
from bot.features.helpdesk.commands import HELPDESK
from bot.features.helpdesk.grouping import groups_of
from bot.features.helpdesk.outcomes import HelpCase, Outcome, Outcomes, opening_of
from bot.features.helpdesk.store import HelpChannels
from bot.locales import Refused, literal
from bot.store.history import Origin

MAX_LISTED = 300  # the newest: each is verified, and embedded
QUESTION_CHARACTERS, ANSWER_CHARACTERS = 150, 300


class Gap(NamedTuple):
    """A question that was flagged or found no source, with what this reader may see of it."""

    outcome: Outcome
    question: str
    answer: str
    comment: str


@dataclass
class ReportReader:
    """Decides what one person sees."""

    viewer: Viewer
    is_admin: bool
    editor_roles: set[int]  # those of theirs that edit a collection

    def was_named(self, outcome: Outcome) -> bool:
        """Whether the form of `Not right` named them."""
        return outcome.flagged and (
            self.is_admin or bool(self.editor_roles & set(json.loads(outcome.shown_to)))
        )

    async def reads(self, place: Place) -> bool:
        return await self.viewer.may_read(Label.of(channel_lock(place)))

    async def sees_question(self, outcome: Outcome) -> bool:
        if not outcome.direct and not await self.reads(outcome.place):
            return False
        if outcome.answer_label.owner_id:
            return self.was_named(outcome)
        return await self.viewer.may_read(outcome.answer_label)

    async def sees_answer(self, outcome: Outcome) -> bool:
        """Says whether they see the answer. The asker can waive their own lock, but not its sources'."""
        sources = Label.of(*(lock for lock in outcome.answer_label.locks if lock.kind != "person"))
        return self.was_named(outcome) and await self.viewer.may_read(sources)


@dataclass
class ReportCommand:
    channels: HelpChannels
    outcomes: Outcomes
    library: DocumentLibrary
    verifier: Verifier
    profiles: Profiles

    @slash("report", anyone, HELPDESK)
    async def report(self, context: CommandContext, since: str = "") -> Screen:
        server, reader = context.server, self._reader(context)
        start = time_since(since, self.profiles.server_zone(server))
        kept_from = server.retained_from
        first_id = min(max(kept_from, id_at(start)), id_days_ago(-1))

        async def visible() -> tuple[list[Outcome], list[HelpCase]]:
            outcomes = await self.outcomes.since(server.id, first_id)
            cases = await self.outcomes.cases_since(server.id, kept_from)
            cases = [one for one in cases if one.id >= first_id or not one.solved]
            return (
                [one for one in outcomes if await reader.sees_question(one)],
                [one for one in cases if await reader.reads(one.place)],
            )

        outcomes, cases = await visible()
        wanted = [one for one in outcomes if one.is_gap]
        openings = {
            one.question_id: opening_of(one, outcomes, cases)
            for one in wanted[-MAX_LISTED:]
            if one.channel_id in self.channels.desks
        }
        origins = [
            *{one.origin: None for one in (*wanted[-MAX_LISTED:], *openings.values())},
            *(_post(one) for one in cases if not one.solved),
        ]
        doubted = await self.verifier.verify(origins)
        verified = {one.question_id for one in origins} - doubted
        outcomes, cases = await visible()  # again, since that check erases what it finds deleted
        shown = [one for one in outcomes if one.question_id in verified]
        openings = {key: one for key, one in openings.items() if one in shown}
        gaps = [
            await self._gap(one, openings.get(one.question_id, one), reader) for one in shown if one.is_gap
        ]
        lines = [_counts(context, outcomes, [one for one in cases if one.id >= first_id], first_id)]
        lines.append(context.say("report.gaps" if gaps else "report.no_gaps"))
        for group in await groups_of([gap.question for gap in gaps], self.library):
            lines += _group_lines(context, [gaps[position] for position in group])
        open_cases = [await self._case_line(context, one, verified) for one in cases if not one.solved]
        lines += [context.say("report.open_cases", count=len(open_cases)), *open_cases]
        notes = [context.say("report.only_newest", count=MAX_LISTED)] if len(wanted) > MAX_LISTED else []
        notes += [context.say("report.unverified", count=len(doubted))] if doubted else []
        return Screen("\n".join(lines), notes=notes)

    def _reader(self, context: CommandContext) -> ReportReader:
        held = context.person.role_ids
        editor_roles = self.library.editor_roles(context.server) & held
        is_in_team = any(desk.team_id in held for desk in self.channels.with_teams(context.server.id))
        if not (admins(context) or editor_roles or is_in_team):
            raise Refused("report.not_for_you")
        return ReportReader(context.viewer.for_one_pass(), admins(context), editor_roles)

    async def _gap(self, outcome: Outcome, opening: Outcome, reader: ReportReader) -> Gap:
        is_private = outcome.answer_label.owner_id is not None
        question, answer = await self.outcomes.words(outcome.origin, is_private=is_private)
        if opening.question_id != outcome.question_id:
            question = f"{(await self.outcomes.words(opening.origin, is_private=False))[0]} → {question}"
        return Gap(
            outcome,
            question.removeprefix("# "),
            answer if await reader.sees_answer(outcome) else "",
            outcome.comment if reader.was_named(outcome) else "",
        )

    async def _case_line(self, context: CommandContext, case: HelpCase, verified: set[int]) -> str:
        question = ""
        if case.post_id in verified:
            question = case.summary or (await self.outcomes.words(_post(case), is_private=False))[0]
        return context.say(
            "report.case",
            link=link_to(case.place, case.id),
            team=case.team_id,
            opened=int(time_of(case.id)),
            question=literal(question.removeprefix("# "), QUESTION_CHARACTERS),
        )


def _counts(context: CommandContext, outcomes: list[Outcome], cases: list[HelpCase], first_id: int) -> str:
    """Writes the totals. A question that nobody said anything about never counts as solved."""
    handed_over = {case.question_id for case in cases}
    others = [one for one in outcomes if one.question_id not in handed_over]
    by_team = sum(case.solved for case in cases)
    return context.say(
        "report.counts",
        since=int(time_of(first_id)),
        solved=by_team + sum(one.solved for one in others),
        by_team=by_team,
        handed_over=len(cases),
        flagged=sum(one.flagged for one in outcomes),
        unknown=sum(not (one.solved or one.flagged) for one in others),
    )


def _group_lines(context: CommandContext, gaps: list[Gap]) -> Iterator[str]:
    def question(gap: Gap) -> str:
        return literal(gap.question, QUESTION_CHARACTERS) or context.say("report.not_stored")

    public = [gap.outcome for gap in gaps if not gap.outcome.direct]
    links = (f"[{number}]({link_to(one.place, one.question_id)})" for number, one in enumerate(public, 1))
    yield " ".join([f"- **{len(gaps)}×** {question(gaps[0])}", *links])
    for gap in gaps:
        if gap.outcome.flagged:
            key = "report.flagged_in_private" if gap.outcome.direct else "report.flagged"
            parts = [
                context.say(key, question=question(gap)),
                gap.answer and context.say("report.answer", text=literal(gap.answer, ANSWER_CHARACTERS)),
                gap.comment and context.say("report.comment", text=literal(gap.comment)),
            ]
            yield "  - " + " · ".join(filter(None, parts))


def _post(case: HelpCase) -> Origin:
    place = Place(case.server_id, case.post_channel_id, case.channel_id, 0, case.private_thread)
    return Origin(place, case.post_id, slash=False)
