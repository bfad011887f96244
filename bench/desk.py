"""Answers, sheets, the help desk and the status, on the real process: `python -m bench.desk [SCALE ...]`.

It is set up like `bench.features`, with no stored messages or staff.
"""

import asyncio
import json
import random
import sys
import time
from contextlib import closing

from bench.features import DOCUMENTS, Bench, main
from bench.timing import offers
from bot.clock import DAY_S, id_at
from tests.office import call
from tests.rig import company
from tests.rig.model import Reply

ROWS, HELP_QUESTIONS = 10_000, 1000  # at the usual size
TOTAL = {"document": "claims.csv", "sql": "SELECT Team, sum(Amount) FROM t1 GROUP BY 1"}


class DeskBench(Bench):
    async def run(self):
        await self.office.launch()
        for part in (self.first_look, self.sheets, self.help_desk, self.status):
            await part()
        await self.office.stop()
        assert "Traceback" not in self.office.log, self.office.log

    async def cited_answer(self, question, slash=False, channel=None):
        """Until an answer that needs no tool, and cites the first look's best passage."""
        self.office.will(Reply("It is so [1]."))
        began, after = await self.ask(question, slash, channel)
        self.answer = await self.appears(lambda post: offers(post, "Sources"), after, "the answer")
        return self.answer.seen_at("It is so") - began

    async def first_look(self):
        office, question = self.office, company.question(1234)
        company.write_handbook(office.home / "handbook", self.size(DOCUMENTS))
        sync = ("docs", "sync", "handbook", "--collection", "handbook", "--everyone")
        await self.during("deskhand docs sync", self.terminal(*sync))
        await self.time("deskhand docs sync, with no change", self.terminal, *sync, runs=1)
        await self.time("mention: found by the first look", self.cited_answer, question)
        await self.time("/ask: found by the first look", self.cited_answer, question, slash=True)
        await self.time("deskhand chat: found by the first look", self.terminal, "chat", question, runs=1)
        saved = {"question": "Which VPN works abroad?", "answer": "The blue one.", "collection": "handbook"}
        await self.time("/docs answer", self.command, office.owner, "docs answer", runs=3, **saved)
        await self.time("mention: a saved answer", self.cited_answer, "which vpn works abroad")
        await self.time("/docs list", self.command, office.owner, "docs list", runs=3)
        lines = (f"{company.question(number * 37)},{7000 + number * 37}\n" for number in range(50))
        (office.home / "questions.csv").write_text(f"question,expected\n{''.join(lines)}")
        scoring = ("eval", "questions.csv", "--search-only")
        await self.time("deskhand eval of 50 questions, --search-only", self.terminal, *scoring, runs=1)

    async def sheets(self):
        office, chance = self.office, random.Random(0)
        rows = (
            f"{number},Team {number % 9},{chance.randrange(900)}.50,2026-03-{number % 28 + 1:02}\n"
            for number in range(self.size(ROWS))
        )
        file = ("claims.csv", f"Claim,Team,Amount,Date\n{''.join(rows)}".encode())
        adding = self.command(office.owner, "docs add", file=file, collection="handbook")
        await self.during("/docs add of a sheet", adding)
        await self.time("mention: query_table", self.question, call("query_table", **TOTAL), runs=3)
        await self.time("/ask: query_table", self.question, call("query_table", **TOTAL), runs=3, slash=True)
        await self.time("deskhand call query_table", self.terminal, "call", "query_table", json.dumps(TOTAL))
        search = call("search_documents", query="claim amount of team 3")
        await self.time("mention: search_documents beside the sheet", self.question, search, runs=3)

    async def help_desk(self):
        office, desk = self.office, await self.office.create_channel("help")
        await office.admin("helpdesk on", channel=desk, team=office.hr)
        self.fill_help_questions(desk)
        await self.time("mention in a help channel", self.cited_answer, company.question(77), channel=desk)
        await self.time("Solved", self.click, office.ada, self.answer, "Solved", runs=1)
        await self.cited_answer(company.question(78), channel=desk)
        await self.time("Ask a person", self.click, office.ada, self.answer, "Ask a person", runs=1)
        await self.time("/helpdesk report", self.command, office.owner, "helpdesk report", runs=3)

    def fill_help_questions(self, desk):
        """A month of them, of which one in five found no source."""
        chance, now, count = random.Random(0), time.time(), self.size(HELP_QUESTIONS)
        place = (int(self.office.server.id), int(desk.id), int(desk.id))
        with closing(self.database.connect()) as db:
            db.execute("BEGIN")
            for number in range(count):
                at, author = id_at(now - 60 - 29 * DAY_S * number / count), number % 200
                db.execute(
                    """INSERT INTO messages (id, server_id, conversation_id, channel_id, author_id, speaker,
                       text, slash) VALUES (?, ?, ?, ?, ?, '@someone', ?, 1)""",
                    (at, *place, author, company.sentence(chance)),
                )
                db.execute(
                    "INSERT INTO help_questions VALUES (?, ?, ?, ?, 0, ?, 1, 0, '', '[]', ?, 0, 0, '', '[]')",
                    (at, *place, author, number % 5 == 0),
                )
            db.execute("COMMIT")

    async def status(self):
        await self.time("/status", self.command, self.office.owner, "status", runs=3)
        await self.time("deskhand status", self.terminal, "status", runs=3)


if __name__ == "__main__":
    asyncio.run(main([float(scale) for scale in sys.argv[1:]] or [1, 10], DeskBench))
