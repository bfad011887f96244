import pytest

from tests.features.approvals.helpers import TOOLS


@pytest.fixture
async def office(empty_office):
    """Anyone may `order`, once someone in HR (`ada` or `hana`) has approved it in #desk."""
    office = empty_office
    office.hana, office.desk = office.add_member("hana", office.hr), office.add_channel("desk")
    office.plugin(TOOLS)
    await office.open()
    await office.admin("permissions approval", tool="order", role=office.hr, channel=office.desk)
    return office
