"""`@tool`: a typed function becomes a tool, with its schema taken from signature and docstring."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, get_type_hints, overload

from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError, with_config
from pydantic.fields import FieldInfo
from typing_extensions import TypedDict

from tools.base import DEFAULT_MAX_CONCURRENT, Json, Tool, ToolContext, ToolError
from tools.threads import in_thread

Function = Callable[..., Any]

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")  # what every provider takes
_ARGS_SECTION = re.compile(r"^(?:Args|Arguments|Parameters):[ \t]*\n((?:[ \t].*\n?|\n)*)", re.MULTILINE)
_ARGS_ENTRY = re.compile(r"^(\w+) *(?:\(.*?\))? *[:：](.*(?:\n[ \t].*)*)", re.MULTILINE)
_CONFIG = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
_FAULTS_SHOWN = 5


class DefinitionError(TypeError):
    """A function cannot be a tool. The text tells its author why."""


@dataclass(frozen=True, kw_only=True)
class FunctionTool(Tool):
    """A tool that its author can still call as the function it was."""

    function: Function
    bind: Callable[[Json, object], Callable[[], Any]]  # takes what `run` takes, and returns the call unmade

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


@overload
def tool(function: Function, /) -> FunctionTool: ...
@overload
def tool(
    *,
    title: str | Mapping[str, str] | None = None,
    labels: Mapping[str, str | Mapping[str, str]] = ...,
    public: bool = False,
    writes: bool = False,
    outbound: bool = False,
    timeout: float | None = None,
    max_concurrent: int = DEFAULT_MAX_CONCURRENT,
) -> Callable[[Function], FunctionTool]: ...
def tool(function: Function | None = None, /, **traits: Any) -> Tool | Callable[[Function], Tool]:
    """Makes a tool of a function. Without `public=True` it is locked and its answers are private."""
    if function is None:
        return lambda function: from_function(function, traits)
    return from_function(function, traits)


def invalid_arguments(faults: Iterable[tuple[Iterable[str | int], str]]) -> ToolError:
    """Makes a short error for the model from each fault's place and cause."""
    lines = [f"{'.'.join(map(str, place))[:80] or 'arguments'}: {cause[:300]}" for place, cause in faults]
    if len(lines) > _FAULTS_SHOWN:
        lines[_FAULTS_SHOWN:] = ["and more"]
    return ToolError("; ".join(lines), "INVALID_ARGUMENTS")


def from_function(function: Function, traits: Json, context_type: type = ToolContext) -> FunctionTool:
    """Makes a tool of a function. A parameter of `context_type` is filled in, and hidden from the model."""
    _check_definition(function, traits)
    description, notes = _read_docstring(inspect.getdoc(function) or "")
    if not description:
        raise DefinitionError(f"{function.__name__} needs a docstring that tells the model when to use it")
    parameters = inspect.signature(function).parameters
    hints = get_type_hints(function)
    contexts = [name for name in parameters if hints[name] in (context_type, context_type | None)]
    adapter, schema = _describe(function, [p for p in parameters.values() if p.name not in contexts], notes)
    optional = schema["properties"].keys() - schema.get("required", [])

    def validate(arguments: Json) -> Json:
        given = {name: value for name, value in arguments.items() if not (value is None and name in optional)}
        try:
            return adapter.validate_python(given)
        except ValidationError as error:
            raise invalid_arguments((fault["loc"], fault["msg"]) for fault in error.errors()) from None
        except SystemExit as error:  # from a plugin's own validator
            raise RuntimeError("raised SystemExit") from error

    def bind(arguments: Json, context: object) -> Callable[[], Any]:
        return partial(function, **arguments | dict.fromkeys(contexts, context))

    async def run(arguments: Json, context: object) -> object:
        call = bind(arguments, context)
        result = call() if inspect.iscoroutinefunction(function) else await in_thread(call)
        return await result if inspect.isawaitable(result) else result

    labels = {name: _by_language(label) for name, label in traits.get("labels", {}).items()}
    traits = traits | {"title": _by_language(traits.get("title")), "labels": labels}
    return FunctionTool(
        function.__name__, description, schema, validate, run, function=function, bind=bind, **traits
    )


def _by_language(title: str | Mapping[str, str] | None) -> dict[str, str]:
    return {"": title} if isinstance(title, str) else dict(title or {})


def _is_title(title: object) -> bool:
    parts = [*title, *title.values()] if isinstance(title, Mapping) else [title]
    return title is None or all(isinstance(part, str) and part.strip() for part in parts)


def _check_definition(function: Function, traits: Json) -> None:
    if not inspect.isroutine(function):
        raise DefinitionError("@tool goes on a function, and takes its options by name: @tool(public=True)")
    name, parameters = function.__name__, inspect.signature(function).parameters
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise DefinitionError(f"{name} must return its result, not yield it")
    for word in (name, *parameters):
        if not _NAME.fullmatch(word):
            raise DefinitionError(f"providers refuse the name {word}: use up to 64 of A-Z, a-z, 0-9 and _")
    for parameter in parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise DefinitionError(f"{name}: {parameter.name} must be one parameter that can be given by name")
        if parameter.annotation is parameter.empty:
            raise DefinitionError(f"{name}: the parameter {parameter.name} needs a type")
    for trait, value in traits.items():
        if trait in ("public", "writes", "outbound"):
            wanted, fits = "True or False", isinstance(value, bool)
        elif trait == "title":
            wanted, fits = 'a text, or one for each language: {"en": "…", "zh-CN": "…"}', _is_title(value)
        elif trait == "labels":
            wanted = "a dict from names of its parameters to a text, or one for each language"
            fits = isinstance(value, Mapping) and all(n in parameters and _is_title(value[n]) for n in value)
        elif trait == "timeout":
            wanted, fits = "seconds above 0", value is None or (isinstance(value, int | float) and value > 0)
        elif trait == "max_concurrent":
            wanted, fits = "a whole number above 0", isinstance(value, int) and value > 0
        else:
            raise DefinitionError(f"{name}: @tool has no option {trait}")
        if not fits:
            raise DefinitionError(f"{name}: {trait} must be {wanted}")


def _read_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """Returns the tool's description, and what the `Args:` section says of each parameter."""
    section = _ARGS_SECTION.search(docstring)
    entries = _ARGS_ENTRY.findall(inspect.cleandoc("\n" + section[1])) if section else []
    description = _ARGS_SECTION.sub("", docstring) if entries else docstring
    return " ".join(description.split()), {name: " ".join(note.split()) for name, note in entries}


def _describe(
    function: Function, parameters: list[inspect.Parameter], notes: dict[str, str]
) -> tuple[TypeAdapter[Json], Json]:
    hints = get_type_hints(function, include_extras=True)
    fields: Json = {}
    for parameter in parameters:
        hint, default = hints[parameter.name], parameter.default
        if parameter.name in notes:
            hint = Annotated[hint, Field(description=notes[parameter.name])]
        if default is not parameter.empty:
            hint = Annotated[hint, default if isinstance(default, FieldInfo) else Field(default=default)]
        fields[parameter.name] = hint
    try:
        # A TypedDict, unlike a model, has no names of its own for `schema` or `json` to clash with.
        adapter = TypeAdapter[Json](with_config(_CONFIG)(TypedDict("Arguments", fields)))  # type: ignore[operator]
        schema = adapter.json_schema()
    except PydanticUserError as error:
        raise DefinitionError(f"{function.__name__}: a parameter's type has no JSON form") from error
    if ToolContext.__name__ in schema.get("$defs", {}):
        raise DefinitionError(f"{function.__name__}: ToolContext must be a parameter of its own")
    del schema["title"]
    return adapter, schema
