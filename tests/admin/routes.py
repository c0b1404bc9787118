"""The application's own route table, with a plausible request for each route."""

import itertools
import re
from dataclasses import dataclass
from functools import cache
from uuid import uuid4

from fastapi.routing import iter_route_contexts

from api.app import create_app

ADMIN = "/api/admin"
WORKSPACE = "{workspace_id}"
_numbers = itertools.count(7_000_000)


@cache
def application():
    return create_app(None)


def schema():
    return application().openapi()


def resolved(shape):
    while "$ref" in shape:
        shape = schema()["components"]["schemas"][shape["$ref"].rpartition("/")[2]]
    return shape


@dataclass(frozen=True)
class Route:
    method: str
    path: str

    def __str__(self):
        return f"{self.method} {self.path}"

    @property
    def operation(self):
        return schema()["paths"].get(self.path, {}).get(self.method.lower(), {})

    @property
    def parameters(self):
        return re.findall(r"{(\w+)}", self.path)

    @property
    def body_shape(self):
        return resolved(_json_of(self.operation.get("requestBody", {})))

    @property
    def reply_shape(self):
        return resolved(_json_of(self.operation["responses"].get("200", {})))

    @property
    def calls_outside(self):
        named = self.path.endswith(("/discover", "/test", "/check", "/sync"))
        return named or "calls outside" in self.operation.get("tags", ())

    def send(self, api, known, **headers):
        """`known` gives values by name, for the path, the query and the body. The rest is made up."""
        declared = self.operation.get("parameters", ())
        shapes = {each["name"]: each["schema"] for each in declared}
        made_up = {
            name: example(shapes.get(name, {"format": "uuid"}), name, known) for name in self.parameters
        }
        query = {
            each["name"]: example(each["schema"], each["name"], known)
            for each in declared
            if each["in"] == "query" and each.get("required")
        }
        body = example(self.body_shape, "", known) if self.body_shape else None
        return api.send(self.method, self.path.format(**made_up), body, headers=headers, **query)


def _json_of(part):
    return part.get("content", {}).get("application/json", {}).get("schema", {})


@cache
def all_routes():
    found = iter_route_contexts(application().routes)
    return [Route(method, each.path_format) for each in found for method in sorted(each.methods or ["GET"])]


def admin_routes():
    return [route for route in all_routes() if route.path.startswith(ADMIN)]


def is_address(name):
    return bool(re.search(r"(^|_)(url|uri|host|endpoint|address)s?$", name))


def example(shape, name, known):
    """A value that is likely to be accepted. An address is always a stand-in's."""
    shape = resolved(shape)
    if name in known or is_address(name):
        return known.get(name, known["url"])
    for choices in ("examples", "enum"):
        if choices in shape:
            return shape[choices][0]
    if "const" in shape:
        return shape["const"]
    if options := shape.get("anyOf") or shape.get("oneOf"):
        return example(options[0], name, known)
    if shape.get("format") == "uuid":
        return str(uuid4())
    match shape.get("type"):
        case "object":
            fields = shape.get("properties", {})
            wanted = [key for key in fields if key in shape.get("required", ()) or is_address(key)]
            return {key: example(fields[key], key, known) for key in wanted}
        case "array":
            return [example(shape["items"], name, known) for _ in range(shape.get("minItems", 0))]
        case "integer" | "number":
            return next(_numbers) if name == "user_id" else max(1, int(shape.get("minimum", 1)))
        case "boolean":
            return False
    return f"example{next(_numbers)}"
