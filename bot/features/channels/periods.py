"""Periods, as the model gives them, as it is told them, and as the asker is."""

import re
from datetime import datetime

from bot.agent.caller import Caller
from bot.clock import id_at, time_of
from bot.store.spans import END
from bot.text.times import past_moment_of, written

_MESSAGE_ID = re.compile(r"\d{15,19}")


def id_of(when: str, caller: Caller, ends: bool = False) -> int:
    """Returns the message id for a time, a duration back, or the id at which a result said to read on."""
    if _MESSAGE_ID.fullmatch(when.strip()):
        return min(int(when), END)
    return min(max(id_at(past_moment_of(when, caller.now, ends).timestamp()), 1), END)


def asked_at(caller: Caller) -> int:
    return caller.question.message.id


def for_model(message_id: int, caller: Caller) -> str:
    return written(datetime.fromtimestamp(time_of(message_id), caller.profile.timezone))


def for_people(message_id: int) -> str:
    """Writes a message's time so that Discord shows it in each reader's own zone and language."""
    return f"<t:{int(time_of(message_id))}:f>"


def falls_short(since_id: int, first_id: int) -> bool:
    """Whether the history begins later than was asked for, by more than the moment that a turn takes."""
    return time_of(first_id) - time_of(since_id) > 60
