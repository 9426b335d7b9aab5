"""Slack's events and button presses. The hub only stores them, and a notifier acts on them."""

from urllib.parse import parse_qs

from aiohttp import web

from afterword.core.errors import Refused
from afterword.core.wire.codec import parse_object
from afterword.hub.http.api import Routes, json_response
from afterword.hub.hub import Hub
from afterword.store import slack

routes = Routes()


@routes("POST", "/v1/slack", "anyone", replies={200: dict}, takes="application/json")
async def hear_slack(request: web.Request, hub: Hub) -> web.Response:
    """Takes an event or a button press that Slack has signed."""
    if (secret := hub.config.slack_signing_secret) is None:
        raise Refused("not_found", "Set AFTERWORD_SLACK_SIGNING_SECRET to take Slack's requests.")
    from slack_sdk.signature import SignatureVerifier  # slow to import, and most hubs never need it

    body = await request.read()
    if not SignatureVerifier(secret.get_secret_value()).is_valid_request(body, request.headers):
        raise Refused("unauthorized", "The signature is wrong, or more than five minutes old.")
    if request.content_type == "application/x-www-form-urlencoded":
        body = parse_qs(body.decode()).get("payload", ["{}"])[0].encode()
    payload = parse_object(body, hub.config.max_nesting)
    if payload.get("type") == "url_verification":
        return json_response({"challenge": payload.get("challenge")})
    await slack.hear(hub.store, payload)
    return json_response({})
