"""Text with buttons. A control's id names its action, so that it keeps working after a restart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import unquote

import discord

from bot.discord.ui.markdown import for_discord
from bot.discord.ui.splitting import split
from bot.locales import as_list, literal, say
from bot.store.history import Button
from bot.text.limits import MEGABYTE
from tools import File

MESSAGE_LIMIT = 2000
MAX_MESSAGES = 4  # of one reply's text
MAX_RENDERED_CHARACTERS = 16_000  # twice what those hold, as a table may shrink
MAX_FILES = 10
MAX_UPLOAD_BYTES = 10 * MEGABYTE  # of one message, on a server without boosts
LONG_TEXT_FILE = "answer.md"

Control = discord.ui.Item[Any]


class Part(NamedTuple):
    """Holds what one Discord message shows."""

    text: str
    controls: Sequence[Control] = ()
    files: Sequence[File] = ()


@dataclass(frozen=True)
class Screen:
    """What a reply shows."""

    text: str
    controls: Sequence[Control] = ()
    notes: Sequence[str] = ()  # small lines under the text
    files: Sequence[File] = ()

    def parts(self) -> list[str]:
        """Returns the text of its messages, however many there are."""
        return _with_notes(split(for_discord(self.text)), self.notes)

    def draft(self) -> list[Part]:
        """Returns the messages of a text that is still growing. What does not fit waits for the end."""
        return self._messages(self._beginning()[:MAX_MESSAGES], self.notes, ())

    def whole(self, language: str, may_attach: bool = True) -> list[Part]:
        """Returns its messages. A text that is too long for them comes as its beginning and a file."""
        texts, files, notes = self._beginning(), list(self.files), []
        too_long = len(self.text) > MAX_RENDERED_CHARACTERS or (
            len(texts) >= MAX_MESSAGES and len(_with_notes([*texts], self.notes)) > MAX_MESSAGES
        )
        if too_long:
            texts = texts[: MAX_MESSAGES - 1]  # the notes may need the last
            files.insert(0, File(LONG_TEXT_FILE, self.text.encode(errors="replace")))
        sent = _attachable(files) if may_attach else []
        if too_long:
            notes.append(say(language, "file.long_answer" if files[0] in sent else "file.long_answer_cut"))
        if names := [literal(file.name, 60) for file in files if file not in sent][:MAX_FILES]:
            key = "file.too_large" if may_attach else "file.no_permission"
            listed = as_list(language, names)
            notes.append(say(language, key, files=listed, most=MAX_FILES, mb=MAX_UPLOAD_BYTES // MEGABYTE))
        return self._messages(texts, [*notes, *self.notes], sent)

    def _beginning(self) -> list[str]:
        return split(for_discord(self.text[:MAX_RENDERED_CHARACTERS]))

    def _messages(self, texts: list[str], notes: Sequence[str], files: Sequence[File]) -> list[Part]:
        texts = _with_notes(texts, notes) or ([""] if files else [])
        if not texts:
            return []
        *earlier, last = texts
        return [*map(Part, earlier), Part(last, self.controls, files)]


def _attachable(files: Sequence[File]) -> list[File]:
    """Picks the files that fit into one message together."""
    kept: list[File] = []
    for file in files:
        if len(kept) < MAX_FILES and sum(len(one.data) for one in [*kept, file]) <= MAX_UPLOAD_BYTES:
            kept.append(file)
    return kept


def _with_notes(texts: list[str], notes: Sequence[str]) -> list[str]:
    """Appends the notes to texts that are split already, so that none lands inside a code block."""
    for note in notes:
        joined = f"{texts[-1]}\n-# {note}" if texts else ""
        if joined and len(joined.encode("utf-16-le")) // 2 <= MESSAGE_LIMIT:
            texts[-1] = joined
        else:
            texts += split(f"-# {note}")
    return texts


def control_id(action: str, *arguments: object) -> str:
    """Makes a control's id. Everyone who sees the message receives it, so put nothing private in."""
    return ":".join(str(part).replace("%", "%25").replace(":", "%3A") for part in (action, *arguments))


def parts_of_id(custom_id: str) -> list[str]:
    return list(map(unquote, custom_id.split(":")))


def button(label: str, action: str, *arguments: object, **looks: Any) -> Control:
    return discord.ui.Button(label=label, custom_id=control_id(action, *arguments), **looks)


def confirm_or_cancel(language: str, action: str, *arguments: object) -> list[Control]:
    return [
        button(say(language, "button.confirm"), action, *arguments, "yes", style=discord.ButtonStyle.danger),
        button(say(language, "button.cancel"), action, *arguments, "no"),
    ]


def show_answer(language: str, answer_id: int) -> Control:
    return button(say(language, "button.show"), "show", answer_id, style=discord.ButtonStyle.primary)


def answer_behind(message: discord.Message) -> int | None:
    """Returns the id that the message's `Show answer` button holds, if it has one."""
    for row in message.components:
        for control in getattr(row, "children", ()):
            action, *arguments = parts_of_id(getattr(control, "custom_id", None) or "")
            if action == "show":
                return int(arguments[0])
    return None


def follow_up(language: str) -> Control:
    return button(say(language, "button.follow_up"), "follow_up")


def view_of(controls: Sequence[Control]) -> Any:
    """Makes a stopped view, which discord.py does not keep. With no controls, it returns MISSING."""
    if not controls:
        return discord.utils.MISSING
    view = discord.ui.View(timeout=None)
    for control in controls:
        view.add_item(control)
    view.stop()
    return view


def buttons_of(buttons: Sequence[Button]) -> list[Control]:
    return [button(*one) for one in buttons]
