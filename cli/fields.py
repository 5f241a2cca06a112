"""`--fields "tenant, rent: number, start: date"`: a short way to give a schema."""

import re
from typing import Any

from ..core.errors import InputError

_TYPES: dict[str, dict[str, Any]] = {
    "text": {"type": "string"},
    "number": {"type": "number"},
    "integer": {"type": "integer"},
    "boolean": {"type": "boolean"},
    "date": {"type": "string", "format": "date", "pattern": r"^\d{4}-\d{2}-\d{2}$", "description": "YYYY-MM-DD"},
    "list": {"type": "array", "items": {"type": "string"}},
}
_OTHER_NAMES = {"": "text", "string": "text", "str": "text", "float": "number", "int": "integer", "bool": "boolean"}


def schema_of(fields: str) -> dict[str, Any]:
    """Every field may be null, or a model would have to invent what the document lacks."""
    properties: dict[str, Any] = {}
    for field in filter(str.strip, re.split("[,，、;；\n]", fields)):
        name, _, written = map(str.strip, field.replace("：", ":").partition(":"))
        if not name or name in properties:
            raise InputError(f"In --fields, {field.strip()!r} has no name of its own. Name each field once.")
        if (kind := _TYPES.get(_OTHER_NAMES.get(written.lower(), written.lower()))) is None:
            raise InputError(f"In --fields, {name!r} has the unknown type {written!r}. Use: {', '.join(_TYPES)}.")
        properties[name] = kind | {"type": [kind["type"], "null"]}
    if not properties:
        raise InputError('--fields names no field. Write it as "tenant, rent: number, start: date".')
    return {
        "type": "object",
        "description": "A field is null where the material does not give its value.",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
