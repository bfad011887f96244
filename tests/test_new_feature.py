"""A feature is one folder, a line in app.py and a migration. The rest of the bot needs no edit for it."""

import shutil
import sys

from tests.office import ROOT


def source_with_the_board(folder):
    for package in ("bot", "tools"):
        shutil.copytree(ROOT / package, folder / package)
    shutil.copytree(ROOT / "tests/sample_feature", folder / "bot/features/board")
    app = folder / "bot/app.py"
    app.write_text(app.read_text("utf-8").replace('"channels",', '"board", "channels",'), "utf-8")
    (folder / "bot/store/migrations/0099_board.sql").write_text("CREATE TABLE applause (server_id, user_id)")
    return [
        sys.executable,
        "-c",
        f"import sys; sys.path.insert(0, {str(folder)!r}); import bot.cli; bot.cli.main()",
    ]


async def test_the_panel_the_audit_and_erasure_handle_a_new_feature(empty_office, tmp_path):
    office, ada, bob = empty_office, empty_office.ada, empty_office.bob
    cy = office.add_member("cy", auditors := office.add_role("Auditors"))
    await office.start(source_with_the_board(tmp_path), settle_s=0.1, **office.settings)

    assert "board:staff" in (await office.admin("permissions panel")).text
    await office.admin("permissions allow", tool="board:staff", target=office.hr)
    shown = await office.admin("settings", board_role=office.hr, audit_role=auditors)
    assert f"Board role: <@&{office.hr.id}>" in shown.text

    await office.mention(bob, "when is the party?")
    await office.button("Applaud")
    assert "Friday" not in office.prompt.text
    await office.mention(ada, "when is the party?")
    answer = await office.push(ada, await office.button("Show answer"), "Show answer")
    assert "Friday" in office.prompt.question and "draws on: the board staff" in answer.text
    assert (await office.push(ada, answer, "Applaud")).text == "Noted."

    of_admin, of_auditor = [(await office.command(reader, "audit")).text for reader in (office.owner, cy)]
    assert "board:staff" in of_admin and "board:staff" not in of_auditor
    assert of_auditor.count("`read_board`") == 1 and "party notice" not in of_auditor

    assert office.sql("SELECT user_id FROM applause") == [(int(ada.id),)]
    await office.click(ada, await office.command(ada, "forget"), "Confirm")
    await office.shown("Erased.")
    assert not office.sql("SELECT 1 FROM applause")
