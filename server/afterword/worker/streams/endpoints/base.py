"""What a remote agent needs to know of a protocol, and what the protocols share."""

import asyncio
import uuid
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import orjson

from afterword.core.runs.run import RunObject
from afterword.core.runs.transcript import Message
from afterword.core.tool import ToolResult
from afterword.worker.streams.endpoints.ledger import load_kept
from afterword.worker.streams.readers.base import Reader
from afterword.worker.streams.said import Call, Interrupt
from afterword.worker.transcript import turns

if TYPE_CHECKING:
    from afterword.worker.run import Run

YES, NO = "Yes", "No"
ANSWER_TIME = 86400
NO_RESULT = "No result came for this call. It may or may not have been carried out."
_NAMESPACE = uuid.UUID("5f0c2d0e-7b1a-4c57-9a53-6d1f6f1e8a42")


class Exchange(ABC):
    """One run's requests to an endpoint: the first, and one more after each round of questions."""

    reader: Reader
    has_client_ids = False
    """The endpoint gets the page's own ids."""
    question: Message | None = None
    """To be kept beside the answer."""

    def __init__(self, run: "Run") -> None:
        self.run = run
        self.options: dict[str, Any] = run.options if isinstance(run.options, dict) else {}
        # Two users may well give their sessions one name, and an endpoint may keep a memory for each thread.
        self.thread = uuid.uuid5(_NAMESPACE, orjson.dumps([run._owner, run.session]).decode())

    @abstractmethod
    async def begin(self) -> None:
        """Reads the conversation."""

    @abstractmethod
    def body(self) -> dict[str, Any]:
        """Of the next request."""

    async def go_on(self) -> None:  # noqa: B027
        """Comes before each request but the first."""

    def rephrase(self) -> bool:
        """The endpoint has rejected the body. True if the next one is in a form that it may take."""
        return False

    def hear(self, event: Any) -> bool:
        """True if the event tells of a tool call, or of its result."""
        return False

    async def answer(self, interrupt: Interrupt, call: Call | None) -> bool:
        """Puts the endpoint's question to the user. False if they declined or didn't answer."""
        raise NotImplementedError

    def runs_in_browser(self, call: Call) -> bool:
        """Of a call that the endpoint gave no result for."""
        return False

    def take_result(self, call: Call, result: ToolResult[Any]) -> None:
        raise NotImplementedError

    def called(self) -> list[str]:
        """The names of the tools that the answer has called."""
        return []

    def worth_keeping(self) -> list[Message]:
        """The answer as the endpoint wants to see it again, if that is more than its text.

        Every call has a result there, since models refuse one that has none.
        """
        return []

    def ended(self, kept: list[Message], words: str, otherwise: str) -> list[Message]:
        """A kept answer with the words that came after it. It ends with text, `otherwise` if it has none there."""
        raise NotImplementedError

    async def conversation(
        self, history: list[RunObject], convert: Callable[[Message, str], Message], *, all_kept: bool
    ) -> list[Message]:
        """The transcript in the protocol's form, with the answers that were kept in place of their text.

        A message's id says where it stands, so an edited one has the id of the one that it replaces.
        With the client's ids, only what the page has no id for is named so.
        """
        *earlier, (asked, _) = await turns(self.run._attempt, None)
        wanted = [it["id"] for it in history if not it["expired"] and (all_kept or it["tools"])]
        loaded = await asyncio.gather(*(load_kept(self.run, it) for it in wanted))
        kept = dict(zip(wanted, loaded, strict=True))
        counts: Counter[str] = Counter()

        def converted(messages: Sequence[Message], last_id: str) -> list[Message]:
            result = []
            for message in messages:
                counts[role := message["role"]] += 1
                id = str(uuid.uuid5(self.thread, f"{role} {counts[role]}"))
                result.append(
                    convert(message, last_id if self.has_client_ids and message is messages[-1] else id)
                )
            return result

        messages: list[Message] = []
        for run, (question, turn) in zip(history, earlier, strict=True):
            found = kept.get(run["id"], {})
            as_text = converted(question, self.question_id(run["id"], run["message_id"]))
            messages += [found["question"]] if "question" in found else as_text
            if turn["answer"] and found.get("messages"):
                words = run["text"][found["length"] :].strip() if "length" in found else ""
                messages += self.ended(found["messages"], words, turn.get("no_answer", ""))
            else:
                messages += converted(turn["answer"], run["metadata"].get("answer_id", run["id"]))
        return messages + converted(asked, self.question_id(self.run.id, self.question_as_sent().get("id")))

    def question_id(self, run: str, clients: str | None) -> str:
        return clients if clients and self.has_client_ids else str(uuid.uuid5(self.thread, run))

    def question_as_sent(self) -> Message:
        """If a client of some protocol sent it. With no file store, only there are its files."""
        sent = [it for it in self.run.messages if isinstance(it, dict) and it.get("role") == "user"]
        return sent[-1] if sent else {}

    async def approves(self, interrupt: Interrupt, call: Call | None) -> bool:
        prompt = interrupt.message or (f"Allow {call.name}?" if call else "Go on?")
        details = {"tool": call.name, "input": call.input} if call else None
        with suppress(TimeoutError):
            return bool(await self.run.ask(prompt, [YES, NO], timeout=ANSWER_TIME, details=details) == YES)
        return False


def blocks(message: Message) -> list[dict[str, Any]]:
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def attachment(block: dict[str, Any]) -> tuple[str, str, str | None]:
    """The data URL, the media type and the name of a transcript's image or file."""
    file = block.get("file") or {}
    url = file.get("file_data") or block["image_url"]["url"]
    return url, url.removeprefix("data:").partition(";")[0], file.get("filename")
