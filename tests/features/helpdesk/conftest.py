import pytest

from bot.features.helpdesk import listening
from tests.rig.world import MENTION_EVERYONE


@pytest.fixture
async def desk(empty_office, monkeypatch, idle_clock):
    """#it-help and a forum are help channels of IT, in which `ian` is."""
    monkeypatch.setattr(listening, "PAUSE_S", 0.01)
    office = empty_office
    office.server.everyone.permissions &= ~MENTION_EVERYONE
    office.it = office.add_role("IT", mentionable=True)
    office.ian = office.add_member("ian", office.it)
    office.help, office.forum = office.add_channel("it-help"), office.add_forum("it-forum")
    await office.open()
    await office.admin("helpdesk on", channel=office.help, team=office.it, instructions="Ask for the model.")
    return office
