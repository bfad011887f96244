"""`deskhand eval`: scores the configured model, with `auto` beside `required`."""

import sys
from argparse import Namespace

from bot.evaluation.cases import load_cases
from bot.evaluation.report import report
from bot.evaluation.scoring import missed
from bot.evaluation.trial import Trial, open_examiner
from bot.llm.types import ModelError
from bot.locales import say
from bot.terminal.front import printable
from bot.terminal.session import Stop, load_settings


async def main(options: Namespace) -> int:
    settings, cases = load_settings("MODEL"), load_cases()
    plan = [("auto", case) for case in cases]
    plan += [("required", case) for case in cases if case.kind != "small talk"]
    trials: dict[str, list[Trial]] = {"auto": [], "required": []}
    async with open_examiner(settings) as examiner:
        for number, (choice, case) in enumerate(plan, 1):
            try:
                trial = await examiner.ask(case, choice)
            except ModelError as error:
                cause = say("en", f"model.{error.kind}")
                raise Stop(f"Stopped with no score. The bot would have said: {cause}") from None
            trials[choice].append(trial)
            verdict = "FAILED" if missed(trial) else "ok"
            progress = f"{number:2}/{len(plan)} {choice:8} {verdict:6} {trial.seconds:5.1f} s  {case.ask}"
            print(progress, file=sys.stderr, flush=True)
    print(printable(report(trials)))
    print(f"\nModel: {settings.model}. Small talk is not asked with required, which always forces a call.")
    return 0
