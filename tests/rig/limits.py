"""The bodies that Discord refuses. Each refusal names the limit, for whoever reads a failed test."""

from .world import (
    BUTTON,
    COMPONENTS_V2,
    LABEL,
    LINK_STYLE,
    MAX_UPLOAD_BYTES,
    ROW,
    SELECTS,
    STRING_SELECT,
    TEXT_INPUT,
    Json,
    walk,
)

# The least and the most that a field may hold, by component type.
SIZES = {
    ROW: {"components": (1, 5)},
    BUTTON: {"label": (0, 80), "url": (0, 512)},
    TEXT_INPUT: {"label": (0, 45), "placeholder": (0, 100), "value": (0, 4000)},
    LABEL: {"label": (1, 45), "description": (0, 100)},
    **{kind: {"placeholder": (0, 150)} for kind in SELECTS},
}


class Refused(Exception):
    def __init__(self, status: int, code: int, message: str) -> None:
        self.status, self.body = status, {"code": code, "message": message}


def require(holds: object, limit: str) -> None:
    if not holds:
        raise Refused(400, 50035, f"Invalid Form Body: {limit}")


def check_sizes(data: Json, **sizes: tuple[int, int]) -> None:
    for key, (least, most) in sizes.items():
        require(least <= len(data.get(key) or "") <= most, f"{key} must be {least} to {most} in length")


def check_message(body: Json, files: dict[str, bytes], new: bool, flags: int = 0) -> None:
    """`flags` are those of the message that is being edited."""
    check_sizes(body, content=(0, 2000), embeds=(0, 10), attachments=(0, 10))
    if any(len(file) > MAX_UPLOAD_BYTES for file in files.values()):
        raise Refused(413, 40005, "Request entity too large")
    allowed = body.get("allowed_mentions") or {}
    for kind in allowed.get("parse") or []:
        require(not allowed.get(kind), f"allowed_mentions both parses and lists {kind}")
    for embed in body.get("embeds") or []:
        check_sizes(embed, title=(0, 256), description=(0, 4096), fields=(0, 25))
    parts = check_components(body)
    if (flags | (body.get("flags") or 0)) & COMPONENTS_V2:
        require(not body.get("content") and not body.get("embeds"), "Components V2 with content or embeds")
        require(len(parts) <= 40, "more than 40 components")
        require(sum(len(part.get("content") or "") for part in parts) <= 4000, "more than 4000 characters")
    else:
        check_sizes(body, components=(0, 5))
    if new and not ((body.get("content") or "").strip() or body.get("embeds") or parts or files):
        raise Refused(400, 50006, "Cannot send an empty message")


def check_modal(body: Json) -> None:
    check_sizes(body, title=(1, 45), custom_id=(1, 100), components=(1, 5))
    check_components(body)


def check_choices(body: Json) -> None:
    check_sizes(body, choices=(0, 25))
    for choice in body.get("choices") or []:
        check_sizes(choice | {"value": str(choice["value"])}, name=(1, 100), value=(0, 100))


def check_components(body: Json) -> list[Json]:
    parts = list(walk(body.get("components") or []))
    ids = [part["custom_id"] for part in parts if "custom_id" in part]
    require(all(1 <= len(key) <= 100 for key in ids), "custom_id must be 1 to 100 in length")
    require(len(set(ids)) == len(ids), "a custom_id is used twice")
    for part in parts:
        check_sizes(part, **SIZES.get(part["type"], {}))
        if part["type"] == ROW and len(part["components"]) > 1:
            require(all(p["type"] == BUTTON for p in part["components"]), "only buttons share a row")
        if part["type"] == BUTTON and part.get("style") == LINK_STYLE:
            require("custom_id" not in part, "a link button has a custom_id")
            require((part.get("url") or "").startswith(("http://", "https://", "discord://")), "not a URL")
        if part["type"] == TEXT_INPUT:
            check_sizes(part, value=(0, part.get("max_length") or 4000))
        if part["type"] in SELECTS:
            check_select(part)
    return parts


def check_select(select: Json) -> None:
    least, most = select.get("min_values", 1), select.get("max_values", 1)
    require(0 <= least <= most and 1 <= most <= 25, "min_values or max_values is out of range")
    check_sizes(select, default_values=(0, most))
    if select["type"] == STRING_SELECT:
        check_sizes(select, options=(most, 25))
        options = select["options"]
        for option in options:
            check_sizes(option, label=(1, 100), value=(1, 100), description=(0, 100))
        require(len({option["value"] for option in options}) == len(options), "a value is used twice")
        require(sum(bool(option.get("default")) for option in options) <= most, "too many defaults")
