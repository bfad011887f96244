"""The other end of a `Child`. For each run it reads a line of JSON and the data, and answers in JSON."""

import faulthandler
import json
import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

from bot.locales import Refused


def main(job: str, megabytes: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    _limit_memory(int(megabytes) * 2**20)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library may print
    function = resolve_name(job)
    while line := sys.stdin.buffer.readline():
        request = json.loads(line)
        faulthandler.dump_traceback_later(request["seconds"] + 1, exit=True)  # even if the bot is killed
        try:
            answer = {"result": function(sys.stdin.buffer.read(request["size"]), **request["arguments"])}
        except Refused as refusal:
            answer = {"refused": refusal.key, "values": refusal.values}
        except MemoryError:
            raise
        except Exception as error:
            answer = {"crash": _kind_and_place(error)}
        faulthandler.cancel_dump_traceback_later()
        encoded = json.dumps(answer, ensure_ascii=False).encode(errors="surrogatepass")
        answers.writelines([b"%d\n" % len(encoded), encoded])
        answers.flush()


def _kind_and_place(error: Exception) -> str:
    """Describes an error without its text, which may quote the data."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    kind = getattr(error, "sqlite_errorname", type(error).__name__)
    return f"{kind} at {Path(place.filename).name}:{place.lineno}"


def _limit_memory(most_bytes: int) -> None:
    if sys.platform == "linux":  # no other system enforces such a limit
        import resource

        with suppress(ValueError):  # a lower limit is already set
            resource.setrlimit(resource.RLIMIT_AS, (most_bytes, most_bytes))


if __name__ == "__main__":
    main(*sys.argv[1:])
