"""What an import found. It quotes headers and counts rows, and of people shows only a few names."""

from dataclasses import dataclass, field
from itertools import accumulate

from bot.features.directory.importing.refusal import quote
from bot.locales import as_list, say

_ROWS_NAMED = 5
MAX_NAMES_SHOWN = 3
_LIST_CHARS = 500  # keeps the report within one Discord message


@dataclass
class ImportReport:
    filename: str = ""
    rows: int = 0
    people: int = 0
    sheets: list[str] = field(default_factory=list)
    unread_sheets: list[str] = field(default_factory=list)
    kept: dict[str, list[list[str]]] = field(default_factory=dict)  # by field: choices of joined headers
    dropped: list[str] = field(default_factory=list)
    notes: dict[str, list[int]] = field(default_factory=dict)  # rows, by a sentence's name in [staff_note]
    replaced: int = 0
    changes: dict[str, tuple[int, list[str]]] = field(default_factory=dict)  # how many, and a few names
    guessed_encoding: str = ""
    guessed_texts: list[str] = field(default_factory=list)  # which show whether the guess was right
    has_discord_column: bool = False
    discord_ids: int = 0

    def change(self, kind: str, names: list[str]) -> None:
        self.changes[kind] = (len(names), names[:MAX_NAMES_SHOWN])

    def note(self, cause: str, row: int) -> None:
        self.notes.setdefault(cause, []).append(row)

    def render(self, language: str, markdown: bool = True) -> str:
        def line(key: str, **values: object) -> str:
            return say(language, f"staff.{key}", **values)

        def listed(texts: list[str], room: int = _LIST_CHARS // 4) -> str:
            quoted = [quote(text, markdown) for text in texts]
            fit = sum(not markdown or end <= room for end in accumulate(len(text) + 2 for text in quoted))
            shown = as_list(language, quoted[:fit])
            return shown if fit == len(texts) else line("and_more", shown=shown, count=len(texts) - fit)

        lines = [line("found", file=quote(self.filename, markdown), people=self.people, rows=self.rows)]
        if self.replaced:
            counts = {kind: count for kind, (count, _) in self.changes.items()}
            lines.append(line("changes", before=self.replaced, **counts))
        for kind, (count, names) in self.changes.items():
            if count:
                more = "…" if count > len(names) else ""
                lines.append(line(kind, names=listed(names) + more))
        if self.guessed_texts:
            lines.append(line("guess", encoding=self.guessed_encoding, texts=listed(self.guessed_texts)))
        elif self.guessed_encoding:
            lines.append(line("harmless_guess", encoding=self.guessed_encoding))
        if self.unread_sheets or len(self.sheets) > 1:
            lines.append(line("sheets", sheets=listed(self.sheets)))
        if self.unread_sheets:
            lines.append(line("unread_sheets", sheets=listed(self.unread_sheets)))
        lines.append(line("kept"))
        for name, choices in self.kept.items():
            joined = (" + ".join(quote(header, markdown) for header in choice) for choice in choices)
            lines.append(f"- {say(language, f'staff_field.{name}')} ← {line('or_else').join(joined)}")
        if self.dropped:
            lines.append(line("dropped", columns=listed(self.dropped, _LIST_CHARS)))
        if self.discord_ids:
            lines.append(line("discord_ids", count=self.discord_ids))
        for cause, rows in self.notes.items():
            named = as_list(language, map(str, rows[:_ROWS_NAMED])) + ("…" if rows[_ROWS_NAMED:] else "")
            lines.append(say(language, f"staff_note.{cause}", count=len(rows), rows=named))
        return "\n".join(lines)
