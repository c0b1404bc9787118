"""What the API's schema says of each route. Forms and filters are made from it, so they cannot drift."""

from collections.abc import Iterator
from dataclasses import dataclass

from api.panel.rest import ROOT, Record


@dataclass(frozen=True)
class Schema:
    document: Record

    def operation(self, method: str, path: str) -> Record:
        found: Record = self.document["paths"].get(ROOT + path, {}).get(method.lower(), {})
        return found

    def query(self, method: str, path: str) -> Record:
        """A route's query parameters, as the JSON schema of an object."""
        given = [each for each in self.operation(method, path).get("parameters", ()) if each["in"] == "query"]
        return {"properties": {each["name"]: each["schema"] for each in given}}

    def input(self, method: str, path: str) -> Record:
        """The shape of a write's body. A DELETE has none, and takes its input in the query."""
        if method == "DELETE":
            return self.query(method, path)
        content = self.operation(method, path).get("requestBody", {}).get("content")
        return self.resolve(content["application/json"]["schema"]) if content else {}

    def resolve(self, shape: Record, variant: str = "") -> Record:
        """One plain shape, marked `nullable` if it is. Of several, `variant` names the one to take."""
        if "$ref" in shape:
            named = self.document["components"]["schemas"][shape["$ref"].rpartition("/")[2]]
            return {**named, "description": "", **shape}  # a type's docstring is written for developers
        if options := shape.get("anyOf") or shape.get("oneOf"):
            real = [self.resolve(option) for option in options if option.get("type") != "null"]
            chosen = next((option for option in real if option.get("title") == variant), real[0])
            return {**chosen, **shape, "nullable": len(real) < len(options)}
        return shape

    def paths_under(self, prefix: str) -> Iterator[str]:
        paths = (path.removeprefix(ROOT) for path in self.document["paths"])
        return (path for path in paths if path.startswith(prefix))
