import json

import pytest

from bot.features.directory.importing.refusal import ImportRefused
from tests.features.directory.helpers import SAMPLES, load, on_disk, search

EXPECTED = {
    folder + name: case
    for folder in ("", "worldwide/")
    for name, case in json.loads((SAMPLES / folder / "expected.json").read_text("utf-8")).items()
}
TOO_SHORT_TO_GUESS = "worldwide/enc_gbk_one_name.csv"


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if "people" in case])
async def test_a_sample_gives_its_people_and_keeps_nothing_private(directory, name):
    case = EXPECTED[name]
    encoding = case["encoding"] if name == TOO_SHORT_TO_GUESS else ""
    report = await load(directory, (SAMPLES / name).read_bytes(), encoding=encoding)
    assert report.people == case["people"]
    for find in case["find"]:
        best = (await search(directory, query=find["query"]))["matches"][0]
        assert "match" not in best
        assert [text for text in find["expect"] if text not in " ".join(best.values())] == []
    seen = on_disk(directory) + report.render("en", markdown=False).encode()
    assert [marker for marker in case["never"] if marker.encode().lower() in seen.lower()] == []
    assert all(len(report.render(language, markdown=True)) < 1800 for language in ("en", "zh-CN"))


async def test_a_payroll_extract_is_refused_for_having_no_name_column(directory):
    with pytest.raises(ImportRefused) as refused:
        await load(directory, (SAMPLES / "refused_no_name.csv").read_bytes())
    assert "no name column" in refused.value.message("en")
