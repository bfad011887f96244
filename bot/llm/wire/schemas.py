"""Tool schemas, cut down to what every provider takes. Arguments are still checked against the original."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bot.llm.types import Call, Json
from bot.llm.wire.names import own_name, wire_keys, wire_name
from tools import Tool

_KEPT = (
    "description",
    "default",
    "pattern",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
)
_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
# Definitions that refer to each other grow exponentially when they are written out.
_MAX_REFERENCES = 200

_declared: dict[str, tuple[Tool, Json]] = {}


def declare(tool: Tool) -> Json:
    """Describes a tool as a function for both APIs. The result is cached until the tool changes."""
    known, declaration = _declared.get(tool.name, (None, {}))
    if not known or (known.description, known.parameters) != (tool.description, tool.parameters):
        declaration = {
            "name": wire_name(tool.name),
            "description": tool.description,
            "parameters": _with_wire_keys(simplify(tool.parameters)),
        }
        _declared[tool.name] = (tool, declaration)
    return declaration


def with_own_names(call: Call, tools: Sequence[Tool]) -> Call:
    """Gives a call and its arguments the names that its tool has for them."""
    call = replace(call, name=own_name(call.name, (tool.name for tool in tools)))
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if not tool or not call.arguments:
        return call
    own = {key: name for name, key in wire_keys(simplify(tool.parameters)["properties"]).items()}
    return replace(call, arguments={own.get(key, key): value for key, value in call.arguments.items()})


def _with_wire_keys(schema: Json) -> Json:
    """Renames parameters at the top level, the only one whose names are checked."""
    keys, properties = wire_keys(schema["properties"]), {}
    for name, part in schema["properties"].items():
        told = {"description": f"{part.get('description', '')} Stands for {name}.".strip()}
        properties[keys.get(name, name)] = part | told if name in keys else part
    required = [keys.get(name, name) for name in schema.get("required", [])]
    return schema | {"properties": properties} | ({"required": required} if required else {})


def simplify(schema: Json) -> Json:
    root = _Simplifier(schema).node(schema, ("#",))
    branches = root.get("anyOf", [root])
    # The root must be a plain object: it gets the properties of every branch, and requires the common ones.
    properties = {name: value for branch in branches for name, value in branch.get("properties", {}).items()}
    required = [name for name in properties if all(name in branch.get("required", ()) for branch in branches)]
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


class _Simplifier:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._references = 0

    def node(self, schema: object, path: tuple[str, ...]) -> Json:
        """Simplifies one part of the schema. `path` holds the references that led here."""
        if not isinstance(schema, dict):
            return {}
        if isinstance(reference := schema.get("$ref"), str):
            target = self._resolve(reference)
            self._references += 1
            if reference in path or self._references > _MAX_REFERENCES:
                target = {"type": target.get("type", "object")}
            return self.node(_merged(target, _without(schema, "$ref")), (*path, reference))
        if parts := _listed(schema.get("allOf")):
            whole = _without(schema, "allOf")
            simple = self.node(whole, path)
            for part in parts:
                simple = _merged(self._with_required(part, path), simple)
            return self._plain(_merged(simple, {"required": whole.get("required")}), None)
        if branches := _listed(schema.get("anyOf") or schema.get("oneOf")):
            return self._either(_without(schema, "anyOf", "oneOf"), branches, path)
        return self._plain(schema, path)

    def _with_required(self, part: Any, path: tuple[str, ...]) -> Json:
        """Simplifies a part of `allOf`, keeping what it requires, which another part may define."""
        required = part.get("required") if isinstance(part, dict) else None
        return _merged(self.node(part, path), {"required": required})

    def _either(self, shared: Json, branches: list[Any], path: tuple[str, ...]) -> Json:
        shape = _without(shared, "description", "default")
        options: list[Json] = []
        for branch in branches:
            if isinstance(branch, dict) and branch.get("type") != "null":
                simple = self.node(_merged(shape, branch), path)
                options += [option for option in simple.get("anyOf", [simple]) if option not in options]
        said = {key: shared[key] for key in ("description", "default") if shared.get(key) is not None}
        if len(options) > 1:
            return {"anyOf": options} | said
        return options[0] | said if options else said

    def _plain(self, schema: Json, path: tuple[str, ...] | None) -> Json:
        """Keeps the keywords that every provider takes. With no `path`, the children are simple already."""

        def child(value: Any) -> Any:
            return value if path is None else self.node(value, path)

        simple = {key: schema[key] for key in _KEPT if schema.get(key) not in (None, "")}
        values = [schema["const"]] if "const" in schema else _listed(schema.get("enum"))
        values = [value for value in values if value is not None]
        if kind := _type_of(schema, values):
            simple = {"type": kind} | simple
        elif "anyOf" in schema and path is None:
            simple["anyOf"] = schema["anyOf"]
        hints = [f"Format: {schema['format']}."] if "format" in schema else []
        if values and all(isinstance(value, str) and value for value in values):  # Gemini takes no other
            simple["enum"] = values
        elif values:
            hints.append(f"One of {json.dumps(values, ensure_ascii=False)}.")
        if hints:
            simple["description"] = " ".join([str(simple.get("description", "")), *hints]).strip()
        if kind == "array":
            items = schema.get("items") or schema.get("prefixItems") or {}
            simple["items"] = child({"anyOf": items} if isinstance(items, list) else items)
        if kind == "object" and isinstance(properties := schema.get("properties"), dict):
            simple["properties"] = {name: child(value) for name, value in properties.items()}
            if required := [name for name in properties if name in _listed(schema.get("required"))]:
                simple["required"] = required
        return simple

    def _resolve(self, reference: str) -> Json:
        target: Any = self._root if reference.startswith("#") else None
        for step in reference.split("/")[1:]:
            if isinstance(target, list):
                target = {str(position): value for position, value in enumerate(target)}
            target = (
                target.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
            )
        return target if isinstance(target, dict) else {}


def _type_of(schema: Json, values: list[Any]) -> str | None:
    declared = schema.get("type")
    names = [declared] if isinstance(declared, str) else [*_listed(declared)]
    names += [_TYPE_NAMES.get(type(value)) for value in values]
    names += [name for key, name in (("properties", "object"), ("items", "array")) if key in schema]
    return next((name for name in names if name and name != "null"), None)


def _merged(first: Json, second: Json) -> Json:
    merged = first | second
    if isinstance(first.get("properties"), dict) and isinstance(second.get("properties"), dict):
        merged["properties"] = first["properties"] | second["properties"]
    merged["required"] = _listed(first.get("required")) + _listed(second.get("required"))
    return merged


def _without(schema: Json, *keys: str) -> Json:
    return {key: value for key, value in schema.items() if key not in keys}


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
