from hypothesis import given
from hypothesis import strategies as st

from bot.store.spans import END, Spans

IDS = st.integers(0, 30)


@given(st.lists(st.tuples(IDS, IDS)), IDS)
def test_spans_behave_as_a_set_of_ids(runs, first):
    spans, ids = Spans(), set()
    for run in runs:
        spans.add(*run)
        ids |= set(range(*run))
    assert {one for one in range(32) if one in spans} == ids
    start = min(set(range(first, 32)) - ids)
    assert spans.next_gap(first) == (start, min((one for one in ids if one > start), default=END))
    assert spans.unbroken_from == END
    spans.add(30, END)
    assert spans.unbroken_from == max(set(range(-1, 30)) - ids) + 1
