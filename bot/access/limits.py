"""How often one person may ask."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Literal

WINDOW_S = 60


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
        """A flood is told so at most once a minute."""
        while self._records and next(iter(self._records.values())).times[-1] <= now - WINDOW_S:
            self._records.popitem(last=False)
        record = self._records.setdefault(person_id, _Record())
        record.times = [time for time in record.times if time > now - WINDOW_S]
        if len(record.times) < self._per_minute:
            record.times.append(now)
            self._records.move_to_end(person_id)
            return "yes"
        if record.told_at > now - WINDOW_S:
            return "ignore"
        record.told_at = now
        return "tell"
