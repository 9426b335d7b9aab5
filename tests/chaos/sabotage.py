"""`afterword` with one safeguard taken out, to show that the checks can fail."""

import os
from types import SimpleNamespace

from structlog.contextvars import get_contextvars

from afterword.cli.main import main
from afterword.hub.live.feeds import SessionFeed
from afterword.hub.live.subscription import Subscription
from afterword.worker.attempt import execution


def break_fencing():
    """Every attempt of a run gets the same token, so nothing tells a replaced worker from its successor."""
    execution.secrets = SimpleNamespace(token_hex=lambda _: get_contextvars()["run"])


def break_gap_repair():
    def offer(self, epoch, first, frames):
        if self._live and epoch == self.epoch:
            self.seq = max(self.seq, first - 1)
        honest(self, epoch, first, frames)

    honest, Subscription.offer = Subscription.offer, offer
    SessionFeed.missed = lambda self: None


# The agents see to the deadline themselves.
BREAKS = {"fencing": break_fencing, "gap-repair": break_gap_repair, "deadline": lambda: None}

if __name__ == "__main__":
    BREAKS[os.environ["CHAOS_BREAK"]]()
    main()
