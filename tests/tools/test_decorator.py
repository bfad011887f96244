import asyncio
import concurrent.futures
import sys
import threading
from datetime import date
from typing import Annotated, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import AfterValidator, BaseModel, Field

from tests.rig.world import PATIENCE_S
from tests.tools.calling import CONTEXT, call, failure
from tools import ToolContext, ToolError, tool
from tools.decorator import DefinitionError


class Line(BaseModel):
    item: str
    count: int = 1


@tool(writes=True, timeout=9, max_concurrent=2)
async def order(
    lines: list[Line],
    customer: str,
    context: ToolContext,
    speed: Literal["slow", "fast"] = "slow",
    boxes: Annotated[int, Field(description="How many boxes.", ge=1)] = 1,
    day: date | None = Field(None, description="When."),  # noqa: B008
):
    """Place an order.
    Not for returns.

    Args:
        customer (str): Their number,
            as printed.
        speed：快或慢

    Tell the asker the day.
    """
    return lines, customer, context, speed, boxes, day


def test_the_schema_comes_from_the_signature_and_the_docstring():
    assert order.name == "order"
    assert order.description == "Place an order. Not for returns. Tell the asker the day."
    assert (order.public, order.writes, order.timeout, order.max_concurrent) == (False, True, 9, 2)
    assert order.parameters["required"] == ["lines", "customer"]
    assert {name: part.get("description") for name, part in order.parameters["properties"].items()} == {
        "lines": None,
        "customer": "Their number, as printed.",
        "speed": "快或慢",
        "boxes": "How many boxes.",
        "day": "When.",
    }


async def test_arguments_arrive_typed_with_null_as_absent_and_a_number_as_its_digits():
    result = await call(order, lines=[{"item": "茶"}], customer=1042, speed=None, day="2027-03-01")
    assert result == ([Line(item="茶")], "1042", CONTEXT, "slow", 1, date(2027, 3, 1))


async def test_the_model_is_told_where_its_arguments_are_wrong():
    error = await failure(order, lines=[{"count": 2}], customer=None, speed="warp")
    assert error.code == "INVALID_ARGUMENTS"
    assert error.message == (
        "lines.0.item: Field required; customer: Input should be a valid string; "
        "speed: Input should be 'slow' or 'fast'"
    )


async def test_the_context_cannot_be_forged():
    @tool
    def who(context: ToolContext | None = None):
        """Who asks."""
        return context

    assert who.parameters["properties"] == {}
    assert await call(who) is CONTEXT
    assert (await failure(who, context={"user_id": 1})).code == "INVALID_ARGUMENTS"


@pytest.mark.filterwarnings("error")
async def test_a_parameter_may_have_one_of_pydantics_own_names():
    @tool
    def echo(schema: str, json: int, model_config: str, model_x: int = 4, _hidden: int = 5):
        """Echo."""
        return schema, json, model_config, model_x, _hidden

    assert await call(echo, schema="s", json=2, model_config="c", _hidden=6) == ("s", 2, "c", 4, 6)
    assert echo("a", 1, "b") == ("a", 1, "b", 4, 5)


async def test_a_list_default_is_not_shared_between_calls():
    @tool
    def grow(items: list[int] = []):  # noqa: B006
        """Grow."""
        items.append(1)
        return items

    assert [await call(grow), await call(grow)] == [[1], [1]]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=8) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.sampled_from(["lines", "customer", "context", "day", "x" * 5000]), JSON))
def test_any_arguments_are_accepted_whole_or_refused_briefly(arguments):
    try:
        assert order.validate(arguments).keys() == order.parameters["properties"].keys()
    except ToolError as error:
        assert error.code == "INVALID_ARGUMENTS"
        assert len(error.message) < 1000


@pytest.mark.parametrize(
    ("head", "options", "cause"),
    [
        ("f(x)", {}, "x needs a type"),
        ("f(*x: int)", {}, "given by name"),
        ("查询()", {}, "providers refuse the name 查询"),
        ("f(城市: str)", {}, "providers refuse the name 城市"),
        ("f" * 65 + "()", {}, "providers refuse"),
        ("f(x: threading.Thread)", {}, "no JSON form"),
        ("f(x: list[ToolContext])", {}, "ToolContext|no JSON form"),
        ("f()", {"public": "no"}, "True or False"),
        ("f()", {"write": True}, "no option write"),
        ("f()", {"timeout": 0}, "seconds above 0"),
        ("f()", {"max_concurrent": 0}, "number above 0"),
    ],
)
def test_a_function_that_cannot_be_a_tool_is_refused_with_the_cause(head, options, cause):
    with pytest.raises(DefinitionError, match=cause):
        exec(f"@tool(**options)\ndef {head}: 'Doc.'", globals() | {"options": options})


async def test_plain_functions_run_side_by_side_on_daemon_threads():
    barrier = threading.Barrier(4)

    @tool
    def meet():
        """Returns only once four calls are in it."""
        barrier.wait(PATIENCE_S)
        return threading.current_thread().daemon

    assert await asyncio.gather(*(call(meet) for _ in range(4))) == [True] * 4


@pytest.mark.parametrize("end", ["the thread ends", "a second cancel"])
async def test_a_cancelled_call_lives_until(end):
    release = threading.Event()

    @tool
    def hang():
        """Hang."""
        release.wait(2 * PATIENCE_S)

    task = asyncio.create_task(call(hang))
    await asyncio.sleep(0)
    task.cancel()
    assert not (await asyncio.wait([task], timeout=0.02))[0]
    release.set() if end == "the thread ends" else task.cancel()
    await asyncio.wait([task], timeout=PATIENCE_S)
    assert task.cancelled()
    release.set()


@pytest.mark.parametrize(
    "kind",
    [SystemExit, KeyboardInterrupt, StopIteration, asyncio.CancelledError, concurrent.futures.CancelledError],
)
async def test_what_would_stop_the_loop_comes_back_as_an_ordinary_failure(kind):
    @tool
    def leave():
        """Leave."""
        raise kind

    with pytest.raises(RuntimeError, match=kind.__name__):
        await call(leave)


def test_a_validator_cannot_end_the_bot():
    @tool
    def check(x: Annotated[int, AfterValidator(lambda x: sys.exit())]):
        """Check."""

    with pytest.raises(RuntimeError, match="SystemExit"):
        check.validate({"x": 1})


@pytest.mark.parametrize(
    ("title", "kept"),
    [
        (None, {}),
        ("Book leave", {"": "Book leave"}),
        ({"en": "Book leave", "zh-CN": "请假"}, {"en": "Book leave", "zh-CN": "请假"}),
    ],
)
def test_a_title_is_kept_by_language_and_parameters_keep_theirs(title, kept):
    @tool(title=title)
    def book_leave(first_day: str, days: Annotated[int, Field(title="Working days")]) -> str:
        """Book leave."""

    assert book_leave.title == kept
    assert [part["title"] for part in book_leave.parameters["properties"].values()] == [
        "First Day",
        "Working days",
    ]


@pytest.mark.parametrize("title", ["", " ", 5, ["Book"], {"en": 5}, {"en": ""}])
def test_a_title_that_is_no_text_is_refused(title):
    def book_leave() -> str:
        """Book leave."""

    with pytest.raises(TypeError, match="title must be a text"):
        tool(title=title)(book_leave)


def test_labels_are_kept_by_language_and_must_name_parameters():
    def book_leave(first_day: str, note: str) -> str:
        """Book leave."""

    labelled = tool(labels={"first_day": {"zh-CN": "开始日期"}, "note": "Note"})(book_leave)
    assert labelled.labels == {"first_day": {"zh-CN": "开始日期"}, "note": {"": "Note"}}
    for wrong in ({"firstday": "First day"}, {"note": 5}, "Note"):
        with pytest.raises(TypeError, match="labels must be"):
            tool(labels=wrong)(book_leave)
