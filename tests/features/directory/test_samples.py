import json

import pytest

from bot.features.directory.importing import ImportRefused
from tests.features.directory.helpers import SAMPLES, load, on_disk, search

EXPECTED = json.loads((SAMPLES / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if "people" in case])
async def test_a_sample_gives_its_people_and_keeps_nothing_private(directory, name):
    case = EXPECTED[name]
    report = await load(directory, (SAMPLES / name).read_bytes())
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
