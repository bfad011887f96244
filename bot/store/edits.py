"""What is left of a question's files and calls once its text has been edited."""

import re
from collections import Counter

_FILE = re.compile(r"^\[File: (.*)\]$", re.M)
# Each starts a file's part of what is attached to a question.
WHOLE_FILE = "[Text of {}]"
EXCERPTS = "[Excerpts of {}, which is too long to give whole]"
UNREAD_FILE = "[{} could not be read]"


def lost_words(old: str, new: str) -> bool:
    """Says whether an edit took words out, which the arguments of the turn's calls may still hold."""
    return any(line not in new for line in old.splitlines())


def files_left(attached: str, old: str, new: str) -> str:
    """Returns the text of the files that are still there. Of two with one name, neither stays alone."""
    names = Counter(_FILE.findall(old))
    removed = names - Counter(_FILE.findall(new))
    if not removed:
        return attached
    headings = {
        heading.format(name): name for name in names for heading in (WHOLE_FILE, EXCERPTS, UNREAD_FILE)
    }
    kept = tuple(heading for heading, name in headings.items() if name not in removed)
    parts = re.split(f"(?m)^(?={'|'.join(map(re.escape, headings))})", attached)
    return "".join(part for part in parts if part.startswith(kept)).rstrip("\n")
