import json

from afterword.hub.connections import Close
from afterword.hub.live import socket


async def test_a_request_that_meets_a_goodbye_is_left_for_the_next_hub(clocked, user, monkeypatch):
    async def leave(connection, frame):
        connection._close(Close.RECONNECT)

    # So that the goodbye falls between two frames of one read.
    monkeypatch.setattr(socket._Connection, "ping", leave)
    async with clocked.client(user) as client:
        await client.socket.send(json.dumps({"id": "first", "op": "ping"}))
        await client.socket.send(json.dumps({"id": "second", "op": "subscribe", "session": "s"}))
        assert await client.closed() == 4000
    assert [frame for frame in client.frames if frame.get("id") == "second"] == []
