"""The log never quotes an exception that could hold people's text."""

import subprocess
import sys

from tests.office import ROOT, call

FAILURES = """
import asyncio, gc, logging
from bot.logs import incident, start_logging

start_logging([], logging.INFO)
word = "SEC" + "RET"
try:
    try:
        open(word)
    except OSError as cause:
        raise ExceptionGroup(word, [KeyError(word)]) from cause
except Exception as error:
    incident(error)
    logging.getLogger("discord").exception("Ignoring exception")

async def fail():
    raise ValueError(word)

async def main():
    asyncio.create_task(fail())
    asyncio.get_running_loop().call_soon(int, word)
    await asyncio.sleep(0.01)
    gc.collect()

asyncio.run(main())
"""

PLUGIN = '''
    @tool
    def payroll() -> str:
        """Reads a file."""
        return ("工资 SEC" + "RET").encode("gbk").decode()

    @tool(public=True)
    def look(word: str) -> str:
        """Looks a word up."""
        return {}[word]
'''


def test_whoever_logs_an_exception_logs_its_type_and_place_only():
    log = subprocess.run([sys.executable, "-c", FAILURES], cwd=ROOT, capture_output=True, text=True).stderr
    assert "SECRET" not in log
    for kept in ("KeyError", "FileNotFoundError errno=2", "never retrieved", "in fail", "in callback int"):
        assert kept in log


async def test_a_tools_exception_is_quoted_only_if_tool_and_turn_are_both_public(empty_office, caplog):
    empty_office.plugin(PLUGIN)
    office = await empty_office.open()
    await office.admin("permissions allow", tool="payroll", target=office.hr)
    await office.admin("permissions results", tool="payroll", visibility="public")
    office.will(call("look", word="HARMLESS"))
    await office.ask(office.ada, "look")
    office.will(call("payroll"))
    await office.ask(office.ada, "pay?")
    office.will(call("look", word="SECRET"))
    await office.reply_to(await office.dm(office.ada, "look"))
    assert "HARMLESS" in caplog.text and "UnicodeDecodeError" in caplog.text and "SECRET" not in caplog.text
