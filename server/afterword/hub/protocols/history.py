"""A stored run as the messages that a client would hold, had it followed the stream."""

from typing import Any

from afterword.core.runs.run import RunObject
from afterword.core.runs.transcript import user_message
from afterword.hub.protocols.ag_ui_events import Events
from afterword.hub.protocols.ai_sdk_chunks import Chunks
from afterword.hub.protocols.branches import answer_id, message_id
from afterword.hub.protocols.changes import Changes, Translator
from afterword.hub.protocols.chats import Chat
from afterword.hub.protocols.messages import CAPTION

Json = dict[str, Any]


def ui_messages(chat: Chat, run: RunObject) -> list[Json]:
    chunks: list[Json] = []
    _replay(run, Chunks(chunks.append, chat, can_reset=False, may_pause=False))
    parts: list[Json] = []
    words: dict[str, Json] = {}
    answer: Json = {"id": answer_id(run), "role": "assistant", "parts": parts}
    for chunk in chunks:
        match chunk["type"]:
            case "start-step":
                parts.append({"type": "step-start"})
            case "text-start" | "reasoning-start":
                parts.append({"type": chunk["type"].removesuffix("-start"), "text": "", "state": "streaming"})
                words[chunk["id"]] = parts[-1]
            case "text-delta" | "reasoning-delta":
                words[chunk["id"]]["text"] += chunk["delta"]
            case "text-end" | "reasoning-end":
                words[chunk["id"]]["state"] = "done"
            case "tool-input-available":
                kind = "dynamic-tool" if chunk.pop("dynamic", False) else f"tool-{chunk.pop('toolName')}"
                parts.append(chunk | {"type": kind, "state": "input-available"})
            case "tool-output-available":
                parts[-1] |= {"state": "output-available", "output": chunk["output"]}
            case "tool-output-error":
                parts[-1] |= {"state": "output-error", "errorText": chunk["errorText"]}
            case "message-metadata":
                answer["metadata"] = chunk["messageMetadata"]
            case kind if kind in ("source-url", "file") or kind.startswith("data-"):
                parts.append(chunk)
    asked: list[Json] = [
        {
            "type": "file",
            "url": chat.link_to(file["file"]),
            "mediaType": file["media_type"],
            "filename": file["name"],
        }
        for file in run["files"]
    ]
    asked += [{"type": "text", "text": text} for text in _typed(run)]
    return [{"id": message_id(run), "role": "user", "parts": asked}, answer] if asked else [answer]


def ag_ui_messages(chat: Chat, run: RunObject) -> list[Json]:
    events: list[Json] = []
    _replay(run, Events(events.append, chat, run["id"], [], is_versioned=True, may_pause=False))
    messages = _ag_ui_question(chat, run)
    for event in events:
        match event["type"]:
            case "TEXT_MESSAGE_START" | "REASONING_MESSAGE_START":
                messages.append({"id": event["messageId"], "role": event["role"], "content": ""})
            case "TEXT_MESSAGE_CONTENT" | "REASONING_MESSAGE_CONTENT":
                words = next(message for message in reversed(messages) if message["id"] == event["messageId"])
                words["content"] += event["delta"]
            case "TOOL_CALL_START":
                call = {
                    "id": event["toolCallId"],
                    "type": "function",
                    "function": {"name": event["toolCallName"]},
                }
                messages.append({"id": event["toolCallId"], "role": "assistant", "toolCalls": [call]})
            case "TOOL_CALL_ARGS":
                call["function"]["arguments"] = event["delta"]
            case "TOOL_CALL_RESULT":
                messages.append({"id": event["messageId"], **_pick(event, "role", "toolCallId", "content")})
            case "ACTIVITY_SNAPSHOT":
                messages.append(
                    {"id": event["messageId"], "role": "activity", **_pick(event, "activityType", "content")}
                )
            case "CUSTOM":  # a client keeps no such event, so a loaded thread would lack its data
                data = {"activityType": "afterword.data", "content": _pick(event, "name", "value")}
                messages.append({"id": f"{run['id']}:data:{event['name']}", "role": "activity", **data})
    return messages


def _ag_ui_question(chat: Chat, run: RunObject) -> list[Json]:
    texts = _typed(run)
    if not run["files"]:
        return [{"id": message_id(run), "role": "user", "content": text} for text in texts]
    content: list[Json] = [{"type": "text", "text": text} for text in texts]
    for file in run["files"]:
        kind = file["media_type"].partition("/")[0]
        content.append(
            {
                "type": kind if kind in ("image", "audio", "video") else "document",
                "source": {
                    "type": "url",
                    "value": chat.link_to(file["file"]),
                    "mimeType": file["media_type"],
                },
                "metadata": {"filename": file["name"]},
            }
        )
    return [{"id": message_id(run), "role": "user", "content": content}]


def _replay(run: RunObject, translator: Translator) -> None:
    if run["expired"]:  # its summary is all that is left
        run = {**run, "expired": False, "parts": [{"type": "text", "text": run["summary"] or ""}]}
        run["metadata"] = run["metadata"] | {"expired": True}
    translator.begin(run["id"])
    Changes(run["id"], translator).reconcile(run)


def _typed(run: RunObject) -> list[str]:
    """The question's text, unless it had none."""
    is_caption = run["files"] and isinstance(run["input"], str) and CAPTION.fullmatch(run["input"])
    return [] if is_caption else [message["content"] for message in user_message(run["input"])]


def _pick(event: Json, *fields: str) -> Json:
    return {field: event[field] for field in fields}
