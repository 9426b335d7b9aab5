"""What must hold once the faults are over."""

import re
from collections import Counter, defaultdict

from tests.chaos.agents import story


def mails_by_run(smtp):
    return Counter(run for mail in list(smtp.mails) for run in set(re.findall(r"r_[0-9a-f]{19}", mail.text)))


def owed_a_mail(conversations, stored):
    seen = set().union(*(it.seen for it in conversations))
    return {id for id, run in stored.items() if id not in seen and run["state"] != "canceled"}


def disagreements(conversations, stored):
    """The runs that a client doesn't hold as they are stored."""
    fields = ("text", "state", "cause", "ended_at")
    return [
        f"{run}: the client's {field} is not the stored one"
        for it in conversations
        for run in it.asked
        for field in fields
        if run in stored and it.view.runs.get(run, {}).get(field) != stored[run][field]
    ]


def violations(conversations, stored, board, smtp, *, may_roll_back):
    """A failover may take back the last confirmed writes, and with them an acceptance or an ending."""
    found = disagreements(conversations, stored)
    for conversation in conversations:
        found += [f"{conversation.user}: {fault}" for fault in conversation.view.faults]
        if conversation.rolled_back and not may_roll_back:
            found.append(f"{conversation.user}: an accepted run vanished")
        endings = Counter(event["run"] for event in conversation.view.events if event["type"] == "run.ended")
        for id, (_, question) in conversation.asked.items():
            run = stored.get(id)
            if run is None:
                found += [] if may_roll_back else [f"{id}: accepted, and not stored"]
            elif not run["ended_at"]:
                found.append(f"{id}: never ended")
            elif run["state"] == "completed" and run["text"] != story(run["attempt"], question["words"]):
                found.append(f"{id}: completed with a hole or a stranger's words")
            elif run["text"] and run["text"] != story(run["text"].split(".")[0], len(run["text"].split())):
                found.append(f"{id}: a partial draft with a hole")
            if endings[id] > 1 and not may_roll_back:
                found.append(f"{id}: ended {endings[id]} times")

    hooks = defaultdict(set)
    for note in board.notes("ends"):
        hooks[note["run"]].add((note["state"], note["at"]))
    for id, run in stored.items():
        ending = (run["state"], run["ended_at"])
        if ending not in hooks[id] or (len(hooks[id]) > 1 and not may_roll_back):
            found.append(f"{id}: on_end got {hooks[id] or 'nothing'} for {ending}")
    orders = Counter(order["run"] for order in board.notes("orders"))
    found += [f"{run}: its write ran {count} times" for run, count in orders.items() if count > 1]
    return found + [
        f"{run}: unseen, and no mail" for run in owed_a_mail(conversations, stored) - set(mails_by_run(smtp))
    ]
