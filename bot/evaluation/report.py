"""The failed cases, then the scores of each tool choice side by side."""

from statistics import median

from bot.evaluation.scoring import Check, missed, score
from bot.evaluation.trial import Trial
from tools.text import shorten

QUOTED_CHARACTERS = 300


def report(trials: dict[str, list[Trial]]) -> str:
    """Writes the report for the trials of each tool choice."""
    failures = [_failure(choice, trial) for choice in trials for trial in trials[choice] if missed(trial)]
    columns = [{"": choice} | _column(trials[choice]) for choice in trials]
    return "\n\n".join([*failures, table(columns)])


def table(columns: list[dict[str, str]]) -> str:
    rows = (f"{label:36}" + "".join(f"{column[label]:>10}" for column in columns) for label in columns[0])
    return "\n".join(rows)


def _column(trials: list[Trial]) -> dict[str, str]:
    scores = list(map(score, trials))
    return {
        **{check: share([one[check] for one in scores if check in one]) for check in Check},
        "Cases passed": share([not missed(trial) for trial in trials]),
        "  in English": share([not missed(trial) for trial in trials if trial.language == "en"]),
        "  in Chinese": share([not missed(trial) for trial in trials if trial.language != "en"]),
        "Seconds a case (median)": f"{median(trial.seconds for trial in trials):.1f}",
        "Seconds in all": f"{sum(trial.seconds for trial in trials):.0f}",
        "Tokens read": f"{sum(trial.usage.prompt_tokens for trial in trials):,}",
        "Tokens written": f"{sum(trial.usage.completion_tokens for trial in trials):,}",
    }


def share(passed: list[bool]) -> str:
    return f"{sum(passed)}/{len(passed)}" if passed else "-"


def _failure(choice: str, trial: Trial) -> str:
    calls = [f"{result.call.name} {result.call.raw_arguments}" for result in trial.results]
    return "\n".join(
        [
            f"Failed with {choice}: {trial.case.ask}",
            f"  missed: {'; '.join(missed(trial))}",
            f"  called: {quoted(', '.join(calls))}",
            f"  said:   {quoted(trial.words)}",
        ]
    )


def quoted(text: str) -> str:
    return shorten(text, QUOTED_CHARACTERS) or "nothing"
