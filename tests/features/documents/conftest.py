import pytest

from tests.features.documents.helpers import HANDBOOK, PAY, add


@pytest.fixture
async def library(office):
    """With a handbook for everyone, and pay bands for HR."""
    await add(office, "handbook.md", HANDBOOK, "handbook", readers=office.server.everyone)
    await add(office, "zebrafile.pdf", PAY, "zebraroom", readers=office.hr)
    return office
