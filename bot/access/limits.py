"""How often one person may ask, and how many of the questions in progress may be theirs."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Literal

WINDOW_S = 60
MAX_SHARED_FREELY = 100  # questions in progress; past that, the rest is kept for those who have few
MAX_EACH_WHEN_BUSY = 3


def has_share(person_id: int, askers: list[int]) -> bool:
    """Whether they may add one. `askers` has an entry for each question in progress."""
    return len(askers) < MAX_SHARED_FREELY or askers.count(person_id) < MAX_EACH_WHEN_BUSY


@dataclass
class _Record:
    times: list[float] = field(default_factory=list)
    told_at: float = -WINDOW_S


class QuestionLimit:
    """A sliding window of a minute for each person."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._records: OrderedDict[int, _Record] = OrderedDict()  # by their last admitted question

    def admit(self, person_id: int, now: float) -> Literal["yes", "tell", "ignore"]:
        """Counts a question, and says whether it may go on. A flood is told so at most once a minute."""
        while self._records and next(iter(self._records.values())).times[-1] <= now - WINDOW_S:
            self._records.popitem(last=False)
        record = self._records.setdefault(person_id, _Record())
        record.times = [time for time in record.times if time > now - WINDOW_S]
        if len(record.times) < self._per_minute:
            record.times.append(now)
            self._records.move_to_end(person_id)
            return "yes"
        return "tell" if self.may_tell(person_id, now) else "ignore"

    def may_tell(self, person_id: int, now: float) -> bool:
        """Says whether a refusal is the first of its minute. It must follow `admit`."""
        record = self._records[person_id]
        if record.told_at > now - WINDOW_S:
            return False
        record.told_at = now
        return True
