"""Rules can name a field, as `staff:phone`. This says what follows from them for one person."""

from collections.abc import Iterable
from dataclasses import replace

from bot.access.labels import Label
from bot.access.rules import Resource, Rules
from bot.access.viewer import Viewer
from bot.features.directory.terms import Employee

# A row without its name would say nothing: to close that, lock the search.
_OPEN = {
    field: Resource(f"staff:{field}", public=True, without_rules="panel.as_staff_search")
    for field in Employee._fields
    if field != "name"
}
# All whose locks an answer from the directory may hold.
SUBJECTS = ("search_employee", "my_profile", *(resource.name for resource in _OPEN.values()))


def field_resources(rules: Rules) -> dict[str, Resource]:
    """Returns each field's resource. Any rule makes its results private, and an allow closes it to others."""
    resources = dict(_OPEN)
    for field, resource in _OPEN.items():
        if about := rules.about(resource):
            allows = any(rule.kind in ("role", "member") and rule.value for rule in about)
            resources[field] = replace(resource, public=not allows, private_results=True)
    return resources


class FieldAccess:
    """The fields that have a rule, and those of them that are closed to a viewer."""

    def __init__(self, viewer: Viewer) -> None:
        ruled = {field: one for field, one in field_resources(viewer.rules).items() if one.private_results}
        self._locks = {field: viewer.lock_of(resource) for field, resource in ruled.items()}
        self.ruled = frozenset(ruled)
        self.closed = frozenset(field for field, resource in ruled.items() if not viewer.may_use(resource))

    def label(self, fields_read: Iterable[str]) -> Label:
        return Label.of(*(self._locks[field] for field in fields_read if field in self.ruled - self.closed))
