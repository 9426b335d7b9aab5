"""A stand-in for Slack's Web API, with the limits and errors that Slack documents or its users report."""

import itertools
import json
import time
from collections import defaultdict
from dataclasses import dataclass, field

PER_MINUTE = {
    **dict.fromkeys(["chat.startStream", "chat.stopStream"], 20),
    **dict.fromkeys(["chat.update", "chat.delete", "conversations.replies", "agents.sessions.setStatus"], 50),
    **dict.fromkeys(["chat.appendStream", "chat.postEphemeral", "users.info", "files.info"], 100),
}
SCOPE_OF = {"chat": "chat:write", "agents": "chat:write", "users": "users:read", "files": "files:write"}
MARKDOWN_LIMIT, STREAM_LIFE = 12_000, 300
_numbers = itertools.count(1)


class SlackError(Exception):
    def __init__(self, code, retry_after=None):
        self.code, self.retry_after = code, retry_after


def require(condition, code):
    if not condition:
        raise SlackError(code)


def new_ts():
    return f"{int(time.time())}.{next(_numbers):06d}"


def new_id(letter):
    return f"{letter}0{next(_numbers):09d}"


@dataclass
class Message:
    channel: str
    thread_ts: str | None
    user: str
    text: str = ""
    blocks: list = field(default_factory=list)
    tasks: dict = field(default_factory=dict)
    files: list = field(default_factory=list)
    only_for: str | None = None
    streaming_until: float = 0
    ts: str = field(default_factory=new_ts)

    @property
    def is_streaming(self):
        return time.time() < self.streaming_until

    @property
    def buttons(self):
        """By label."""
        elements = [it for block in self.blocks if "actions" in block["type"] for it in block["elements"]]
        thumbs = [
            {**it, **it[side]}
            for it in elements
            for side in ("positive_button", "negative_button")
            if side in it
        ]
        return {it["text"]["text"]: it for it in elements + thumbs if "text" in it}

    def as_json(self):
        cards = [{**task, "type": "task_card", "task_id": id} for id, task in self.tasks.items()]
        return {"ts": self.ts, "thread_ts": self.thread_ts, "user": self.user, "text": self.text} | {
            "blocks": cards + self.blocks
        }


class Workspace:
    """Its methods are the API's, with `_` for `.`."""

    def __init__(self, base, scopes):
        self.base, self.scopes, self.team, self.bot = base, set(scopes), new_id("T"), new_id("U")
        self.token = f"xoxb-1-2-secret{self.team}"
        self.url = f"slack://{self.token}/{{address}}"
        self.members, self.messages, self.statuses, self.files = {}, [], {}, {}
        self.calls = defaultdict(list)

    def add_member(self, email=None, **facts):
        member = new_id("U")
        self.members[member] = {"id": member, "team_id": self.team, "profile": {"email": email}, **facts}
        return member

    def call(self, method, arguments):
        handler = getattr(self, method.replace(".", "_"), None)
        require(handler and "." in method, "unknown_method")
        require(SCOPE_OF.get(method.split(".")[0]) in (None, *self.scopes), "missing_scope")
        recent = [at for at in self.calls[method] if at > time.time() - 60]
        if len(recent) >= PER_MINUTE.get(method, 600):
            raise SlackError("ratelimited", int(recent[0] + 61 - time.time()))
        self.calls[method].append(time.time())
        return handler(**arguments) or {}

    def auth_test(self):
        return {"team": "Acme", "team_id": self.team, "user_id": self.bot, "bot_id": "B1"}

    def users_info(self, user):
        require(user in self.members, "user_not_found")
        return {"user": self.members[user]}

    def users_lookupByEmail(self, email):
        found = [it for it in self.members.values() if it["profile"]["email"] == email]
        require(found, "users_not_found")
        return {"user": found[0]}

    def chat_postMessage(self, channel, text="", blocks=(), thread_ts=None, **_):
        channel = f"D{channel[1:]}" if channel in self.members else channel
        require(channel[0] in "CD", "channel_not_found")
        require(text or blocks, "no_text")
        if any(at > time.time() - 1 for at in self.calls[channel]):
            raise SlackError("ratelimited", 1)
        self.calls[channel].append(time.time())
        return self._add(Message(channel, thread_ts, self.bot, text, _checked(blocks)))

    def chat_postEphemeral(self, channel, user, text, thread_ts=None):
        self._add(Message(channel, thread_ts, self.bot, text, only_for=user))

    def chat_update(self, channel, ts, text=None, blocks=(), markdown_text=None):
        message = self._own(channel, ts)
        require(not message.is_streaming, "streaming_state_conflict")
        require(markdown_text is None or not (text or blocks), "markdown_text_conflict")
        require(len(markdown_text or "") <= MARKDOWN_LIMIT and len(text or "") <= 4000, "msg_too_long")
        message.text, message.blocks, message.tasks = markdown_text or text, _checked(blocks), {}

    def chat_delete(self, channel, ts):
        self.messages.remove(self._own(channel, ts))

    def chat_startStream(self, channel, thread_ts, chunks, recipient_user_id=None, recipient_team_id=None):
        require(any(it.ts == thread_ts for it in self.messages), "thread_not_found")
        require(channel[0] == "D" or (recipient_user_id and recipient_team_id), "missing_recipient_team_id")
        message = Message(channel, thread_ts, self.bot, streaming_until=time.time() + STREAM_LIFE)
        _extend(message, chunks)
        return self._add(message)

    def chat_appendStream(self, channel, ts, chunks):
        _extend(self._own(channel, ts), chunks)

    def chat_stopStream(self, channel, ts, chunks=(), blocks=()):
        message, blocks = self._own(channel, ts), _checked(blocks)
        _extend(message, chunks)
        message.blocks, message.streaming_until = blocks, 0
        self.statuses[message.thread_ts] = "active"

    def agents_sessions_setStatus(self, channel_id, thread_ts, status):
        require(status in ("active", "processing", "suspended", "closed"), "invalid_status")
        self.statuses[thread_ts] = status

    def conversations_replies(self, channel, ts, limit, cursor="0"):
        found = [it.as_json() for it in self.messages if ts in (it.ts, it.thread_ts) and not it.only_for]
        end = int(cursor) + min(int(limit), 2)  # a page may have fewer than were asked for
        more = str(end) if end < len(found) else ""
        return {"messages": found[int(cursor) : end], "response_metadata": {"next_cursor": more}}

    def files_info(self, file):
        require(file in self.files, "file_not_found")
        return {"file": {name: it for name, it in self.files[file].items() if name != "content"}}

    def files_getUploadURLExternal(self, filename, length):
        require(int(length), "invalid_arguments")
        self.files[id := new_id("F")] = {"name": filename}
        return {"file_id": id, "upload_url": f"{self.base}/upload/{id}"}

    def files_completeUploadExternal(self, files, channel_id, thread_ts):
        found = [self.files[it["id"]] for it in json.loads(files)]
        require(all("content" in it and "is_shared" not in it for it in found), "file_not_found")
        for file in found:
            file["is_shared"] = True
        self._add(Message(channel_id, thread_ts, self.bot, files=found))

    def _add(self, message):
        self.messages.append(message)
        return {"channel": message.channel, "ts": message.ts}

    def _own(self, channel, ts):
        found = [it for it in self.messages if (it.channel, it.ts) == (channel, ts)]
        require(found, "message_not_found")
        require(found[0].user == self.bot, "cant_update_message")
        return found[0]


def _extend(message, chunks):
    require(message.is_streaming, "message_not_in_streaming_state")
    text = message.text + "".join(it["text"] for it in chunks if it["type"] == "markdown_text")
    tasks = message.tasks | {it["id"]: it for it in chunks if it["type"] == "task_update"}
    for task in tasks.values():
        require(0 < len(task["title"]) <= 256 and len(task["id"]) <= 256, "invalid_chunks")
        require(task["status"] in ("pending", "in_progress", "complete", "error"), "invalid_chunks")
    size = len(text) + sum(len(it["title"]) for it in tasks.values())
    require(size <= MARKDOWN_LIMIT and len(tasks) <= 50, "msg_too_long")
    message.text, message.tasks = text, tasks


def _checked(blocks):
    require(len(blocks) <= 50, "invalid_blocks")
    for block in blocks:
        elements = block.get("elements", [])
        require(0 < len(block.get("text", {"text": " "})["text"]) <= 3000, "invalid_blocks")
        require(len(elements) <= 25 and len(block.get("block_id", "")) <= 255, "invalid_blocks")
        for button in (it for it in elements if it["type"] == "button"):
            require(
                0 < len(button["text"]["text"]) <= 75 and len(button.get("value", "")) <= 2000,
                "invalid_blocks",
            )
        ids = [it["action_id"] for it in elements if "action_id" in it]
        require(len(set(ids)) == len(ids), "invalid_blocks")
    return list(blocks)
