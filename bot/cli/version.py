"""`deskhand --version`."""

from argparse import Namespace
from importlib.metadata import version

from bot.store.files import migrations


async def main(options: Namespace) -> int:
    print(f"Deskhand {version('deskhand')}, database format {len(migrations())}")
    return 0
