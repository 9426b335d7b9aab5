"""One person's socket on one conversation, in each system's protocol."""

import time
from abc import ABC, abstractmethod
from typing import Any

import jwt
import orjson

from .tally import Piece
from .wire import Wire


class Client(ABC):
    wire: Wire

    def __init__(self, port: int, number: int) -> None:
        self.port = port
        self.number = number
        self.session = f"chat-{number}"
        self._pieces: list[Piece] = []
        self._read = 0

    @abstractmethod
    async def join(self) -> None:
        """Connects and subscribes."""

    @abstractmethod
    def _text_of(self, frame: bytes) -> str: ...

    def pieces(self) -> list[Piece]:
        """The text so far. Frames are parsed only here, outside any measured window."""
        arrivals = zip(self.wire.times[self._read :], self.wire.frames[self._read :], strict=True)
        self._pieces += [Piece(at, text) for at, frame in arrivals if (text := self._text_of(frame))]
        self._read = len(self.wire.frames)
        return self._pieces

    def forget_text(self) -> None:
        self._pieces, self._read = [], len(self.wire.frames)


class SocketIoClient(Client):
    async def join(self) -> None:
        self.wire = await Wire.open(self.port, "/socket.io/?EIO=4&transport=websocket")
        await self.wire.find(lambda frame: frame.startswith(b"0"))
        self.wire.send(b"40" + orjson.dumps({"room": self.session}))
        await self.wire.find(lambda frame: frame.startswith(b"40"))

    def _text_of(self, frame: bytes) -> str:
        return str(orjson.loads(frame[2:])[1]) if frame.startswith(b"42") else ""


class NatsClient(Client):
    """With headers on, as they carry the sequence numbers that a client needs to notice a gap and resume."""

    _unparsed = b""

    async def join(self) -> None:
        self.wire = await Wire.open(self.port, "/")
        self.wire.send(b'CONNECT {"verbose":false,"headers":true,"protocol":1}\r\n')
        self.wire.send(f"SUB live.{self.session} 1\r\nPING\r\n".encode())
        await self.wire.find(lambda frame: b"PONG\r\n" in frame)

    def _text_of(self, frame: bytes) -> str:
        """The protocol is a stream of bytes, which frames may cut anywhere."""
        self._unparsed += frame
        text = b""
        while True:
            line, is_whole, rest = self._unparsed.partition(b"\r\n")
            if not is_whole:
                return text.decode()
            if line.startswith(b"HMSG "):
                headers, size = map(int, line.split()[-2:])
                if len(rest) < size:
                    return text.decode()
                text, rest = text + rest[headers:size], rest[size:]
            self._unparsed = rest


class AfterwordClient(Client):
    def __init__(self, port: int, number: int, secret: str) -> None:
        super().__init__(port, number)
        self.user = f"user-{number}"
        self.token = jwt.encode({"sub": self.user, "exp": int(time.time()) + 3600}, secret, "HS256")
        self._epoch = ""

    async def join(self, **cursor: object) -> None:
        self.wire, self._read = await Wire.open(self.port, "/v1/ws"), 0
        await self._request("hello", token=self.token)
        self._epoch = (await self._request("subscribe", session=self.session, **cursor))["epoch"]

    async def resume(self) -> None:
        """On a new socket. Only deltas count as text, so a snapshot in their place shows as lost tokens."""
        self.pieces()
        await self.join(epoch=self._epoch, after=self.last_seq())

    async def submit(self, agent: str) -> int:
        """Gives the index from which the run's frames come."""
        start = len(self.wire.frames)
        await self._request("submit", session=self.session, agent=agent, input=self.number)
        return start

    async def arrival(self, kind: str, start: int = 0) -> float:
        """When the first event of this type came, from that index on."""
        index = await self.wire.find(lambda frame: orjson.loads(frame).get("type") == kind, start)
        return self.wire.times[index]

    async def end_of_run(self) -> Any:
        """The first `run.ended`. It parses no other frame, so it can wait beside a reading."""
        return orjson.loads(self.wire.frames[await self.wire.find(lambda frame: b'"run.ended"' in frame)])

    async def see(self, run: str) -> None:
        start = len(self.wire.frames)
        await self._request("seen", run=run)
        await self.arrival("run.seen", start)

    def reasoning(self) -> list[Piece]:
        events = zip(self.wire.times, map(orjson.loads, self.wire.frames), strict=True)
        return [Piece(at, event["text"]) for at, event in events if event.get("type") == "reasoning.delta"]

    def last_seq(self) -> int:
        frames = map(orjson.loads, reversed(self.wire.frames))
        return int(next(frame["seq"] for frame in frames if "seq" in frame and "type" in frame))

    async def _request(self, op: str, **fields: object) -> Any:
        start = len(self.wire.frames)
        self.wire.send(orjson.dumps({"id": 1, "op": op, **fields}))
        index = await self.wire.find(lambda frame: "id" in orjson.loads(frame), start)
        reply = orjson.loads(self.wire.frames[index])
        if not reply["ok"]:
            raise RuntimeError(f"{op} was refused: {reply['error']['message']}")
        return reply

    def _text_of(self, frame: bytes) -> str:
        event = orjson.loads(frame)
        return str(event["text"]) if event.get("type") == "draft.delta" else ""
