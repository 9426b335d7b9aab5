"""Values that replace each other, which a replay would take back through their whole history."""

import orjson

from afterword.core.runs.events import Event
from afterword.core.runs.run import RunObject


class HeldValues:
    """Of each value that the user sees already, only the latest is kept, until the replay has caught up."""

    def __init__(self, shown: RunObject | None) -> None:
        self._shown = shown
        self._held: dict[tuple[str, str], Event] = {}

    @property
    def are_waiting(self) -> bool:
        return bool(self._held)

    def hold(self, event: Event) -> Event | None:
        """Gives what is left to send now."""
        if (shown := self._shown) is None:
            return event
        match event["type"]:
            case "data" if event["name"] in shown["data"]:
                self._held["data", event["name"]] = event
                if orjson.dumps(event.get("value")) == orjson.dumps(shown["data"][event["name"]]):
                    del self._held["data", event["name"]]
            case "ui_state":
                self._held["ui_state", ""] = event
                if event["value"] == shown["ui_state"]:
                    del self._held["ui_state", ""]
            case "metadata":
                new = dict(event["fields"])
                for name in new.keys() & shown["metadata"].keys():
                    self._held["metadata", name] = {"type": "metadata", "fields": {name: new.pop(name)}}
                return {"type": "metadata", "fields": new} if new else None
            case "progress" | "preview" if shown[event["type"]] is not None:
                self._held["status", event["type"]] = event
            case _:
                return event
        return None

    def drop_status(self) -> None:
        """A recorded call follows. It may have shown a newer progress or preview, which its record leaves out."""
        self._held = {key: event for key, event in self._held.items() if key[0] != "status"}

    def release(self) -> list[Event]:
        """Nothing is held after this."""
        held, self._held, self._shown = self._held, {}, None
        return list(held.values())
