"""Puts the operator's own questions to their own documents, and reports what came of each."""

import re
from dataclasses import dataclass, field

from bot.access.rules import OPERATOR
from bot.agent.core import Core
from bot.agent.turn import FixedFront
from bot.evaluation.asking import ask
from bot.evaluation.questions import OwnQuestion
from bot.evaluation.report import quoted, share, table
from bot.llm.model import Model
from bot.locales import say
from bot.store.servers import Server
from bot.terminal.front import operators_question

SEARCHED_PASSAGES = 8  # as many as search_documents gives


@dataclass
class Finding:
    """What came of one question."""

    question: OwnQuestion
    found: bool
    answer: str | None = None  # None if no model was asked
    failure: str = ""  # of the model
    cited: list[str] = field(default_factory=list)  # documents

    @property
    def is_in_answer(self) -> bool:
        without_refs = re.sub(r"\[\d+\]", " ", self.answer or "")
        return not self.failure and self.question.is_answered_by(without_refs)

    @property
    def cites_nothing(self) -> bool:
        return not self.failure and not self.cited

    @property
    def verdict(self) -> str:
        said = []
        if self.question.expected:
            said.append("found" if self.found else "NOT FOUND")
        if self.failure:
            said.append("THE MODEL FAILED")
        elif self.answer is not None and self.question.expected:
            said.append("in the answer" if self.is_in_answer else "NOT IN THE ANSWER")
        elif self.answer is not None:
            said.append("CITES A SOURCE" if self.cited else "cites no source")
        return ", ".join(said) or "not scored"


async def try_question(core: Core, server: Server, model: Model | None, own: OwnQuestion) -> Finding:
    """Searches for the question as it was typed, and then asks it in a new conversation."""
    assert core.library
    question = operators_question(core.toolbox, server, own.text)
    passages = await core.library.search(question.viewer, own.text, SEARCHED_PASSAGES)
    texts = [(await passage.open_for(question.viewer)).text for passage in passages]
    if not model:
        return Finding(own, any(map(own.is_answered_by, texts)))
    turn, _ = await ask(core, model, question, FixedFront(OPERATOR, confirms=False))
    texts += core.library.texts_given(turn.caller.results)
    failure = say("en", f"model.{turn.failure}") if turn.failure else ""
    cited = list(dict.fromkeys(source.name for source in turn.cited))
    return Finding(own, any(map(own.is_answered_by, texts)), turn.text, failure, cited)


def report_findings(findings: list[Finding]) -> str:
    """Writes what came of each question, and then the totals."""
    answerable = [one for one in findings if one.question.expected]
    others = [one for one in findings if not one.question.expected]
    totals = {"Found": share([one.found for one in answerable])}
    if findings[0].answer is not None:
        totals["In the answer"] = share([one.is_in_answer for one in answerable])
        totals["No source cited, where none answers"] = share([one.cites_nothing for one in others])
    if any(failed := [bool(one.failure) for one in findings]):
        totals["The model failed"] = share(failed)
    return "\n\n".join([*map(_described, findings), table([totals])])


def _described(finding: Finding) -> str:
    lines = {
        "expected": " | ".join(finding.question.expected) or "that no document answers",
        "said": "" if finding.answer is None else finding.failure or quoted(finding.answer),
        "cited": ", ".join(finding.cited),
    }
    details = (f"  {f'{label}:':10}{text}" for label, text in lines.items() if text)
    return "\n".join([f"{quoted(finding.question.text)}  [{finding.verdict}]", *details])
