"""A script: a page's bytes on stdin, its title and main text as JSON on stdout.

It runs in a process of its own, because a stranger's HTML can take any amount of time and memory.
"""

import faulthandler
import json
import sys


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    faulthandler.dump_traceback_later(request["seconds"], exit=True)  # even if the bot is killed first

    from w3lib.encoding import html_to_unicode

    title, (_, text) = "", html_to_unicode(request["content_type"], sys.stdin.buffer.read())
    if "html" in request["content_type"].lower():
        title, text = _main_text(text)
    json.dump([title[:200], text.strip()[: request["characters"]]], sys.stdout)


def _main_text(html: str) -> tuple[str, str]:
    import trafilatura

    if (tree := trafilatura.load_html(html)) is None:
        return "", ""
    return (tree.findtext(".//title") or "").strip(), trafilatura.extract(tree) or ""


if __name__ == "__main__":
    main()
