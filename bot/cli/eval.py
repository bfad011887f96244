"""`deskhand eval`: scores the model on the built-in cases, or the operator's own questions and documents."""

from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from bot.errors import MISUSED
from bot.evaluation.asking import open_copy
from bot.evaluation.cases import load_cases
from bot.evaluation.own import report_findings, try_question
from bot.evaluation.questions import read_questions
from bot.evaluation.report import quoted, report
from bot.evaluation.scoring import missed
from bot.evaluation.trial import Trial, open_examiner
from bot.llm.model import open_model
from bot.terminal.front import tell, warn
from bot.terminal.session import Stop, chosen_server, clean_up_on_sigterm, load_settings, require_database


async def main(options: Namespace) -> int:
    if options.file is not None:
        await _score_file(options)
    elif options.search_only or "server" in options:
        raise Stop("Name a CSV file with your questions: deskhand eval FILE", MISUSED)
    else:
        await _score_cases()
    return 0


async def _score_file(options: Namespace) -> None:
    questions, findings = read_questions(Path(options.file)), []
    settings = load_settings() if options.search_only else load_settings("MODEL")
    settings = settings.model_copy(update={"fallback_model": ""})
    require_database(settings)
    clean_up_on_sigterm()
    async with open_copy(settings) as core:
        server = chosen_server(settings, core.store, options)
        assert core.library
        if not core.library.has_documents(server.id):
            raise Stop("There are no documents to ask about. Add some with `deskhand docs sync`.")
        async with nullcontext() if options.search_only else open_model(settings) as model:
            for number, question in enumerate(questions, 1):
                findings.append(await try_question(core, server, model, question))
                warn(f"{number:2}/{len(questions)} {quoted(question.text)}")
    tell(report_findings(findings))


async def _score_cases() -> None:
    settings, cases = load_settings("MODEL"), load_cases()
    if settings.tool_choice == "none":
        plan = [("none", case) for case in cases if case.with_documents and not case.needs_translation]
        remark = "With TOOL_CHOICE=none, only the cases that need no tool are asked."
    else:
        plan = [("auto", case) for case in cases]
        plan += [("required", case) for case in cases if case.kind != "small talk"]
        remark = "Small talk is not asked with required, which always forces a call."
    trials: dict[str, list[Trial]] = {choice: [] for choice, _ in plan}
    async with open_examiner(settings) as examiner:
        for number, (choice, case) in enumerate(plan, 1):
            trial = await examiner.ask(case, choice)
            trials[choice].append(trial)
            verdict = "FAILED" if missed(trial) else "ok"
            warn(f"{number:2}/{len(plan)} {choice:8} {verdict:6} {trial.seconds:5.1f} s  {case.ask}")
    tell(report(trials))
    print(f"\nModel: {settings.model}. {remark}")
