"""A notice board, with a kind of resource, a setting, a reading ahead and a button after the turn."""

from bot.access.labelled import Labelled, Returned
from bot.access.labels import Label, lock_of
from bot.access.rules import Resource
from bot.agent.caller import Caller
from bot.agent.feature_tool import feature_tool
from bot.agent.hooks import Hooks
from bot.features.base import Feature
from bot.locales import say
from bot.store.history import Button
from bot.store.records import IN_SERVER, Records, Table
from bot.store.settings import Setting

BOARD = Resource("board:staff", results_follow_readers=True, secret_name=True)
BOARD_ROLE = Setting("board_role", "role")


async def notice():
    lock = lock_of(BOARD)
    return Labelled("The party is on Friday.", Label.of(lock), [Returned("party notice", str(lock))])


@feature_tool(public=True)
async def read_board(caller: Caller) -> Labelled[str]:
    """Read the notice board."""
    return await notice()


class Applause(Records):
    def tables(self):
        return [Table("applause", f"{IN_SERVER} AND user_id = :user", IN_SERVER)]

    async def add(self, server_id, user_id):
        await self._db.run("INSERT INTO applause VALUES (?, ?)", (server_id, user_id))


class BoardHooks(Hooks):
    def resources(self, server):
        return {BOARD.name: BOARD}

    async def brief(self, turn):
        if text := await turn.look_up("read_board", notice):
            turn.context.append(text)

    async def after_turn(self, turn):
        turn.buttons.append(Button(say(turn.caller.language, "board.applaud"), "applaud", ""))


class BoardFeature(Feature):
    tools, settings, hooks = (read_board,), (BOARD_ROLE,), BoardHooks()

    def __init__(self, core):
        self.applause = Applause(core.store.db)
        self.records = [self.applause]
