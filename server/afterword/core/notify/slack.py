"""What Slack sends, by HTTP or by Socket Mode, and the app that must exist there for it to do so."""

from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from afterword.core.config import Config

ANSWER, FEEDBACK = "afterword_answer", "afterword_feedback"
"""How the `action_id`s of our buttons begin."""
SCOPES = (
    *("app_mentions:read", "assistant:write", "channels:history", "chat:write", "files:read", "files:write"),
    *("groups:history", "im:history", "mpim:history", "users:read", "users:read.email"),
)
_EVENTS = (
    *("agent_session_stopped", "app_mention"),
    *("message.channels", "message.groups", "message.im", "message.mpim"),
)
_WRITTEN_BY_PEOPLE = (None, "file_share", "thread_broadcast", "me_message")


class Thread(BaseModel):
    team: str
    channel: str
    ts: str

    @property
    def name(self) -> str:
        return thread_name(self.channel, self.ts)

    @property
    def is_direct(self) -> bool:
        return self.channel.startswith("D")


class Attachment(BaseModel):
    id: str
    name: str | None = None
    mimetype: str | None = None
    size: int = 0
    url_private: str | None = None
    url_private_download: str | None = None


class Heard(BaseModel):
    """Something that a person did in Slack."""

    kind: Literal["message", "stop", "answer", "feedback"]
    thread: Thread
    member: str
    at: str
    """Slack's timestamp, which a repeat keeps. So do the two events that one mention causes."""
    text: str = ""
    """A message's words, or a button's value."""
    files: list[Attachment] = []
    is_for_the_bot: bool = True
    """Otherwise it counts only in a thread that is a conversation."""


def thread_name(channel: str, ts: str) -> str:
    return f"slack-{channel}-{ts}"


def read_payload(payload: dict[str, Any]) -> Heard | None:
    """None for all that needs no action."""
    try:
        return _press(payload) if payload["type"] == "block_actions" else _event(payload)
    except (LookupError, TypeError, AttributeError, ValidationError):
        return None


def manifest(config: Config, *, socket_mode: bool) -> dict[str, Any]:
    name, url = (
        config.product_name[:35],
        {} if socket_mode else {"request_url": f"{config.base_url}/v1/slack"},
    )
    return {
        "display_information": {"name": name},
        "features": {
            "bot_user": {"display_name": name, "always_online": True},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            "agent_view": {"agent_description": f"Ask {name}."},
        },
        "oauth_config": {"scopes": {"bot": list(SCOPES)}},
        "settings": {
            "event_subscriptions": {**url, "bot_events": list(_EVENTS)},
            "interactivity": {"is_enabled": True, **url},
            "socket_mode_enabled": socket_mode,
            "token_rotation_enabled": False,
        },
    }


def _event(payload: dict[str, Any]) -> Heard | None:
    # In a channel that two workspaces share, `team_id` may be the other one.
    event, installation = payload["event"], (payload.get("authorizations") or [{}])[0]
    team, member = installation.get("team_id") or payload["team_id"], event["user"]
    thread = Thread(team=team, channel=event["channel"], ts=event.get("thread_ts") or event["ts"])
    if event["type"] == "agent_session_stopped":
        return Heard(kind="stop", thread=thread, member=member, at=event["event_ts"])
    is_new_message = event["type"] in ("message", "app_mention") and "edited" not in event
    is_bot = event.get("bot_id") or member == "USLACKBOT"
    if not is_new_message or is_bot or event.get("subtype") not in _WRITTEN_BY_PEOPLE:
        return None
    text = event.get("text") or ""
    is_mention = event["type"] == "app_mention" or f"<@{installation.get('user_id')}>" in text
    return Heard(
        kind="message",
        thread=thread,
        member=member,
        at=event["ts"],
        text=text,
        files=event.get("files") or [],
        is_for_the_bot=is_mention or thread.is_direct,
    )


def _press(payload: dict[str, Any]) -> Heard | None:
    action, message = payload["actions"][0], payload["message"]
    if not action["action_id"].startswith((ANSWER, FEEDBACK)):
        return None
    ts = message.get("thread_ts") or message["ts"]
    return Heard(
        kind="answer" if action["action_id"].startswith(ANSWER) else "feedback",
        thread=Thread(team=payload["team"]["id"], channel=payload["channel"]["id"], ts=ts),
        member=payload["user"]["id"],
        at=action["action_ts"],
        text=action["value"],
    )
