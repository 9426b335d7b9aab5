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
from afterword.core.limits import NAME_LENGTH
from afterword.core.wire.requests import TENANT_PATTERN
from afterword.hub.auth import USER_LENGTH
from afterword.hub.http.api import Route, Routes

Schema = dict[str, Any]
_SECURITY: dict[str, list[dict[str, list[str]]]] = {
    "anyone": [],
    "user": [{"token": []}, {"apiKey": [], "user": []}],
    "backend": [{"apiKey": [], "user": []}],
    "operator": [{"apiKey": []}],
}
_SESSION_VARIABLES = ("session", "chat", "thread")
_SCHEMES = {
    "token": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT", "description": "A user's token."},
    "apiKey": {"type": "http", "scheme": "bearer", "description": "AFTERWORD_API_KEY."},
    "user": {
        "type": "apiKey",
        "in": "header",
        "name": "Afterword-User",
        "description": "Percent-encoded. So is the header Afterword-Tenant, which names the user's tenant.",
    },
}


class Failure(TypedDict):
    error: ErrorObject


def describing(routes: Sequence[Route]) -> Route:
    """The route that serves the description. A handler with no docstring, such as a page's, is left out."""
    own = Routes()
    document = cache(lambda: _document([route for route in (*routes, *own) if route.handler.__doc__]))

    @own("GET", "/openapi.json", "anyone")
    async def get_openapi() -> dict[str, Any]:
        """This description."""
        return document()

    return own[0]


def _document(routes: Sequence[Route]) -> dict[str, Any]:
    kinds: list[Any] = [Failure]
    for route in routes:
        kinds += [route.hints.get("body"), route.hints.get("query"), *_replies(route).values()]
    # In one pass, so that two models of the same name get a schema each.
    found, shared = TypeAdapter.json_schemas(
        [
            (it, "validation", TypeAdapter(it))
            for it in dict.fromkeys(kinds)
            if it and not isinstance(it, str)
        ],
        ref_template="#/components/schemas/{model}",
    )
    schemas = {kind: schema for (kind, _), schema in found.items()}
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas, shared["$defs"])
    return {
        "openapi": "3.1.0",
        "info": {"title": "Afterword", "version": version("afterword")},
        "paths": paths,
        "components": {"schemas": shared["$defs"], "securitySchemes": _SCHEMES},
    }


def _replies(route: Route) -> dict[int, Any]:
    return route.replies or {200: route.hints["return"]}


def _operation(route: Route, schemas: dict[Any, Schema], named: dict[str, Schema]) -> dict[str, Any]:
    def content(kind: Any) -> dict[str, Any]:
        if kind is None:
            return {}
        return {
            "content": {kind: {}}
            if isinstance(kind, str)
            else {"application/json": {"schema": schemas[kind]}}
        }

    parameters = [
        {"name": name, "in": "path", "required": True, "schema": _variable(name)}
        for name in re.findall(r"\{(\w+)\}", route.path)
    ]
    if "query" in route.hints:
        query = named[schemas[route.hints["query"]]["$ref"].rpartition("/")[2]]
        required = query.get("required", ())  # an empty one counts as left out
        parameters += [
            {
                "name": name,
                "in": "query",
                "required": name in required,
                "allowEmptyValue": name not in required,
                "schema": _given(it)
                | ({"minLength": 1} if name in required and it.get("type") == "string" else {}),
            }
            for name, it in query["properties"].items()
        ]
    responses = {status: {"description": "Refused.", **content(Failure)} for status in STATUS.values()}
    # aiohttp itself refuses a request line or a header that is too long.
    responses[400]["content"]["text/plain"] = {}
    responses |= {status: {"description": "Done.", **content(it)} for status, it in _replies(route).items()}
    operation: dict[str, Any] = {
        "operationId": route.handler.__name__,
        "description": inspect.getdoc(route.handler),
        "security": _SECURITY[route.access],
        "parameters": parameters,
        "responses": {str(status): responses[status] for status in sorted(responses)},
    }
    if "body" in route.hints:
        operation["requestBody"] = {"required": True, **content(route.hints["body"])}
    elif route.takes:
        binary = {"schema": {"type": "string", "format": "binary"}}
        operation["requestBody"] = {"required": False, "content": {route.takes: binary}}
    return operation


def _variable(name: str) -> Schema:
    limits: dict[str, Schema] = {
        **{it: {"maxLength": NAME_LENGTH, "not": {"enum": [".", ".."]}} for it in _SESSION_VARIABLES},
        "tenant": {"maxLength": NAME_LENGTH, "pattern": TENANT_PATTERN},
        "user": {"maxLength": USER_LENGTH},
    }
    return {"type": "string", "minLength": 1, **limits.get(name, {})}


def _given(schema: Schema) -> Schema:
    """A query string has no null: an optional parameter is left out, or empty."""
    given = next((each for each in schema.get("anyOf", ()) if each.get("type") != "null"), schema)
    return {keyword: value for keyword, value in given.items() if keyword != "minLength"}
