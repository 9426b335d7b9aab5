"""What a run looks like in Slack: its Markdown, its tasks, its questions and its buttons."""

import re
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any, NamedTuple
from urllib.parse import quote

import orjson

from afterword.core.config import Config
from afterword.core.notify.choices import choice_label
from afterword.core.notify.slack import ANSWER, FEEDBACK
from afterword.core.runs.parts import QuestionPart
from afterword.core.runs.run import Call, RunObject
from afterword.core.text.marks import close_marks
from afterword.core.text.plain import one_line, shorten
from afterword.core.text.texts import Texts
from afterword.core.wire.codec import short_digest
from afterword.notifier.message import Composer, Item
from afterword.notifier.slack.markdown import closing, settled, silence

Block = dict[str, Any]

_TITLE, _LABEL, _SECTION, _PROMPT = 120, 75, 2900, 10_000
_BUTTONS_IN_A_ROW, _MOST_BUTTONS = 25, 100


class Task(NamedTuple):
    id: str
    title: str
    status: str
    at: int = 0
    """How much of the text comes before it."""

    @property
    def chunk(self) -> Block:
        title = silence(shorten(self.title, _TITLE)) or "…"
        return {"type": "task_update", "id": self.id, "title": title, "status": self.status}


@dataclass
class View:
    config: Config
    texts: Texts
    run: RunObject
    locale: str | None
    is_asleep: bool

    @property
    def is_waiting(self) -> bool:
        return self.is_asleep or self.asking is not None

    @property
    def has_ended(self) -> bool:
        return self.run["ended_at"] is not None

    @property
    def questions(self) -> dict[str, QuestionPart]:
        parts = (part for part in self.run["parts"] if part["type"] == "question")
        return {part["question"]: part for part in parts if not part.get("browser")}

    @property
    def asking(self) -> QuestionPart | None:
        return next((part for part in self.questions.values() if part["state"] == "open"), None)

    @property
    def text(self) -> str:
        """It only grows, unless a new attempt says something else."""
        return self._laid_out[0]

    @property
    def tasks(self) -> list[Task]:
        reached = (Task(short_digest(it), it["message"], "complete") for it in self.run["milestones"])
        return [*reached, *self._laid_out[1]]

    def heading(self, id: str) -> Task:
        """The task at the top of a message, which says how the whole run is doing."""
        run = self.run
        if self.has_ended:
            status = "complete" if run["state"] in ("completed", "canceled") else "error"
            return Task(id, self.say(f"status_{run['state']}"), status)
        if self.is_waiting:
            return Task(id, self.say("slack_asleep" if self.is_asleep else "status_question"), "complete")
        if progress := run["progress"]:
            share = "" if progress["fraction"] is None else f" ({progress['fraction']:.0%})"
            return Task(id, progress["message"] + share, "in_progress")
        return Task(id, run["message"] or self.say("accepted"), "in_progress")

    def footer(self) -> list[Block]:
        def button(code: str, rating: int) -> Block:
            return {"text": _plain(self.say(code), _LABEL), "value": _value(self.run["id"], rating)}

        feedback = {
            "type": "feedback_buttons",
            "action_id": FEEDBACK,
            "positive_button": button("slack_good", 1),
            "negative_button": button("slack_bad", -1),
        }
        return [self.link(), {"type": "context_actions", "elements": [feedback]}]

    def link(self) -> Block:
        url = Composer(self.config, self.texts).link(self.run["session"], self.run["id"])
        return _context(f"<{_escape(url)}|{_escape(self.say('open'))}>")

    def title(self, text: str) -> Block:
        return _context(_escape(text))

    def mark_of(self, question: str) -> str:
        """By which its message can be found."""
        return short_digest([self.run["id"], question])

    def question(self, part: QuestionPart, answerer: str | None = None) -> dict[str, Any]:
        """A message with buttons while it is open, and then with what became of it."""
        prompt = part["prompt"][:_PROMPT].strip() or self.say("status_question")
        blocks: list[Block] = [
            {"type": "section", "text": _plain(prompt[start : start + _SECTION])}
            for start in range(0, len(prompt), _SECTION)
        ]
        blocks[0]["block_id"] = self.mark_of(part["question"])
        if (details := part["details"]) is not None:
            words = (
                details
                if isinstance(details, str)
                else orjson.dumps(details, option=orjson.OPT_INDENT_2).decode()
            )
            blocks.append({"type": "section", "text": _plain(words)})
        blocks += self._choices(part) if part["state"] == "open" else [self._fate(part, answerer)]
        return {"text": _escape(shorten(prompt, 300)), "blocks": blocks}

    def say(self, code: str, **values: object) -> str:
        return self.texts.get(code, self.locale, product=self.config.product_name, **values)

    @cached_property
    def _item(self) -> Item:
        return Composer(self.config, self.texts, self.locale).about("result", [self.run]).items[0]

    @cached_property
    def _laid_out(self) -> tuple[str, list[Task]]:
        calls = {call["call"]: call for call in self.run["tools"]}
        stretches, between = [""], list[Call | None]()
        for part in self.run["parts"]:
            if part["type"] == "text":
                stretches[-1] += part["text"]
            elif part["type"] in ("tool", "question"):
                stretches.append("")
                between.append(calls.get(part["call"]) if part["type"] == "tool" else None)
        if not self.has_ended:
            stretches[-1] = settled(stretches[-1])
        text, tasks = "", []
        for stretch, call in zip(stretches, [*between, None], strict=True):
            text += ("\n\n" if text and stretch and not text[-1].isspace() else "") + silence(stretch)
            if call:
                tasks.append(_task(call, len(text)))
        if self.has_ended and self.run["partial"]:
            text = close_marks(text)
        if self.has_ended and (ending := silence("\n\n".join(self._ending()))):
            text += f"{closing(text, len(text))}\n\n{ending}" if text else ending
        return text, tasks

    def _ending(self) -> list[str]:
        run, parts = self.run, self.run["parts"]
        sources = {part["url"]: part["title"] or part["url"] for part in parts if part["type"] == "source"}
        links = [f"- [{_literal(title)}]({quote(url, safe=':/?#&=%+,;~')})" for url, title in sources.items()]
        paragraphs = ["\n".join([f"**{self.say('reply_sources')}**", *links])] if links else []
        if run["state"] == "canceled" and not run["canceled_by"]:
            paragraphs.append(self.say("slack_stopped"))
        elif run["state"] != "completed":
            paragraphs.append(f"{self._item.outcome} {_literal(run['error'] or '')}".strip())
        elif not run["text"].strip():
            paragraphs.append(_literal(self._item.summary or self._item.outcome))
        return [*paragraphs, *map(_literal, self._item.notes)]

    def _choices(self, part: QuestionPart) -> list[Block]:
        buttons = [
            {
                "type": "button",
                "action_id": f"{ANSWER}_{place}",
                "text": _plain(choice_label(choice, self.texts, self.locale), _LABEL),
                "value": _value(self.run["id"], part["question"], place),
            }
            for place, choice in enumerate((part["choices"] or [])[:_MOST_BUTTONS])
        ]
        rows: list[Block] = [
            {"type": "actions", "elements": buttons[start : start + _BUTTONS_IN_A_ROW]}
            for start in range(0, len(buttons), _BUTTONS_IN_A_ROW)
        ]
        has_all = 0 < len(part["choices"] or ()) <= _MOST_BUTTONS
        return rows if has_all else [*rows, _context(_escape(self.say("slack_type_answer")))]

    def _fate(self, part: QuestionPart, answerer: str | None) -> Block:
        if part["state"] != "answered":
            return _context(_escape(self.say("answer_unanswered")))
        answer = _escape(shorten(choice_label(part["value"], self.texts, self.locale), 300))
        code = "slack_answered_by" if answerer else "slack_answered"
        return _context(self.say(code, who=f"<@{answerer}>", answer=answer))


def _task(call: Call, at: int) -> Task:
    status = {"running": "in_progress", "ok": "complete", "deferred": "complete"}.get(call["state"], "error")
    words = [call["label"] or call["tool"], call["message"] if status == "in_progress" else None]
    return Task(short_digest(call["call"]), ": ".join(filter(None, words)), status, at)


def _plain(text: str, limit: int = _SECTION) -> Block:
    return {
        "type": "plain_text",
        "text": text if 0 < len(text) <= limit else f"{text[: limit - 1]}…",
        "emoji": False,
    }


def _context(mrkdwn: str) -> Block:
    """`verbatim` keeps Slack from making a mention of a plain name."""
    return {"type": "context", "elements": [{"type": "mrkdwn", "text": mrkdwn, "verbatim": True}]}


def _value(*fields: object) -> str:
    return orjson.dumps(fields).decode()


def _escape(text: str) -> str:
    return silence(escape(text, quote=False))


def _literal(text: str) -> str:
    return re.sub(r"[\\`*\[\]<]|\b_|_\b", r"\\\g<0>", one_line(text))
