import json

import pytest

from tests.office import call
from tests.rig.world import VIEW_CHANNEL


@pytest.fixture
async def company(empty_office):
    """Not started yet. Everyone reads #launch; only HR, and the bot, read #people."""
    office = empty_office
    office.launch_room, office.people = office.add_channel("launch"), office.add_channel("people")
    office.people.deny(office.server.everyone, VIEW_CHANNEL)
    for reader in (office.hr, office.bot):
        office.people.allow(reader, VIEW_CHANNEL)

    async def use(person, tool, where=None, **arguments):
        """The result, as the model gets it. The answer is in `office.answer`."""
        office.will(call(tool, **arguments))
        office.answer = await office.ask(person, "please look", where)
        return json.loads(office.prompt.results[0])

    office.use = use
    return office
