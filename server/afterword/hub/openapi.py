"""/openapi.json, generated from the routes and the models that validate their requests."""

import inspect
import re
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from afterword.core.errors import STATUS, ErrorObject
from afterword.core.requests import Name
from afterword.hub.api import Route, Routes

_SECURITY: dict[str, list[dict[str, list[str]]]] = {
    "anyone": [],
    "user": [{"token": []}, {"apiKey": [], "user": []}],
    "backend": [{"apiKey": [], "user": []}],
    "operator": [{"apiKey": []}],
}
_SCHEMES = {
    "token": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT", "description": "A user's token."},
    "apiKey": {"type": "http", "scheme": "bearer", "description": "AFTERWORD_API_KEY."},
    "user": {"type": "apiKey", "in": "header", "name": "Afterword-User", "description": "Percent-encoded."},
}


class Failure(TypedDict):
    error: ErrorObject


def describing(routes: Sequence[Route]) -> Route:
    """The route that serves the description. A handler with no docstring, such as a page's, is left out."""
    own = Routes()
    document = cache(lambda: _Document().of([route for route in (*routes, *own) if route.handler.__doc__]))

    @own("GET", "/openapi.json", "anyone")
    async def get_openapi() -> dict[str, Any]:
        """This description."""
        return document()

    return own[0]


class _Document:
    def __init__(self) -> None:
        self._schemas: dict[str, Any] = {}

    def of(self, routes: Sequence[Route]) -> dict[str, Any]:
        paths: dict[str, dict[str, Any]] = {}
        for route in routes:
            paths.setdefault(route.path, {})[route.method.lower()] = self._operation(route)
        return {
            "openapi": "3.1.0",
            "info": {"title": "Afterword", "version": version("afterword")},
            "paths": paths,
            "components": {"schemas": self._schemas, "securitySchemes": _SCHEMES},
        }

    def _operation(self, route: Route) -> dict[str, Any]:
        parameters = [
            {"name": name, "in": "path", "required": True, "schema": self._schema(Name)}
            for name in re.findall(r"\{(\w+)\}", route.path)
        ]
        if "query" in route.hints:
            query = self._schema(route.hints["query"])
            parameters += [
                {
                    "name": name,
                    "in": "query",
                    "required": name in query.get("required", ()),
                    "schema": _given(it),
                }
                for name, it in query["properties"].items()
            ]
        replies = route.replies or {200: route.hints["return"]}
        responses = {
            str(status): self._content("Refused.", Failure) for status in sorted(set(STATUS.values()))
        }
        responses |= {str(status): self._content("Done.", reply) for status, reply in replies.items()}
        operation: dict[str, Any] = {
            "operationId": route.handler.__name__,
            "description": inspect.getdoc(route.handler),
            "security": _SECURITY[route.access],
            "parameters": parameters,
            "responses": dict(sorted(responses.items())),
        }
        if "body" in route.hints:
            operation["requestBody"] = {"required": True, **self._content("", route.hints["body"])}
        return operation

    def _content(self, description: str, kind: Any) -> dict[str, Any]:
        if kind is None:
            return {"description": description}
        if isinstance(kind, str):
            return {"description": description, "content": {kind: {}}}
        schema = self._schema(kind)
        if "title" in schema:
            self._schemas[schema["title"]] = schema
            schema = {"$ref": f"#/components/schemas/{schema['title']}"}
        return {"description": description, "content": {"application/json": {"schema": schema}}}

    def _schema(self, kind: Any) -> dict[str, Any]:
        schema = TypeAdapter(kind).json_schema(ref_template="#/components/schemas/{model}")
        self._schemas |= schema.pop("$defs", {})
        return schema


def _given(schema: dict[str, Any]) -> dict[str, Any]:
    """A query string has no null: an optional parameter is simply left out."""
    return next((each for each in schema.get("anyOf", ()) if each.get("type") != "null"), schema)
