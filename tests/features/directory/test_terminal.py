import json

from tests.features.directory.helpers import SAMPLES


async def test_the_terminal_names_a_guessed_encoding_and_takes_the_right_one(empty_office):
    office, file = empty_office, SAMPLES / "worldwide/enc_gbk_one_name.csv"
    assert "The encoding is a guess" in (await office.run("directory", "import", file))[1]
    _, report, _ = await office.run("directory", "import", file, "--encoding", "GBK", "--yes")
    assert "0 added, 0 removed, 1 changed" in report and "Changed: 韩青" in report and "guess" not in report
    _, found, _ = await office.run("call", "search_employee", '{"query": "han qing"}')
    assert json.loads(found)["matches"][0]["id"] == "E1009"
