"""What a notification says, before any channel gives it a form. All of it is plain text, but for `Whole.html`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast
from urllib.parse import quote, urljoin

from afterword.core.config import Config
from afterword.core.notify.choices import choice_label
from afterword.core.rules.records import Notice
from afterword.core.runs.ending import opening_of
from afterword.core.runs.run import Call, Question, RunObject
from afterword.core.text.plain import OPENING, one_line, shorten, summarize
from afterword.core.text.texts import Texts

DIGEST_ITEMS = 20
_MOST_CHOICES = 20
_TOPIC_LENGTH = 60
_TEXT_LENGTH = 600
_INPUT_FIELDS = ("question", "text", "prompt", "query", "message", "content", "title")


@dataclass(frozen=True)
class Button:
    label: str
    url: str


@dataclass(frozen=True)
class Whole:
    """A run's whole answer."""

    text: str
    html: str


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Item:
    run: str
    title: str
    outcome: str
    link: str
    summary: str = ""
    asked: str = ""
    """Only where the title had no room for the whole question."""
    notes: tuple[str, ...] = ()
    answer: Button | None = None
    """To the page that answers the question."""
    answers: tuple[Button, ...] = ()
    """To that page with each of the choices picked; or just `answer`, where they can't be listed."""
    whole: Whole | None = None
    """In place of the summary."""
    schedules: Button | None = None
    """For the result of one."""
    is_notice: bool = False
    """`run` is then the notice's id."""


@dataclass(frozen=True)
class Message:
    title: str
    items: Sequence[Item]
    more: str
    product: str
    language: str
    open_label: str
    unsubscribe_label: str
    unsubscribe_url: str | None
    reply_address: str | None = None
    reply_hint: str = ""
    references: Sequence[str] = ()
    """The ids of the emails in its thread, ending with the one that it answers."""
    attachments: Sequence[Attachment] = ()

    @property
    def links(self) -> set[str]:
        buttons = [
            button for item in self.items for button in (item.answer, *item.answers, item.schedules) if button
        ]
        return {item.link for item in self.items} | {button.url for button in buttons}


@dataclass(frozen=True)
class Composer:
    """Writes for one reader."""

    config: Config
    texts: Texts
    locale: str | None = None
    link_only: bool = False
    unsubscribe_url: str | None = None
    answer_url: str | None = None

    def about(self, kind: str, runs: Sequence[RunObject | Notice], count: int = 1) -> Message:
        """More than one run makes a digest; `count` includes those that it has no room to show."""
        items = [
            self._notice(cast(Notice, it), count) if "notice" in it else self._item(kind, it) for it in runs
        ]
        title = items[0].title if count == 1 else self.say("title_digest", count=count)
        more = self.say("digest_more", count=count - len(items)) if count > len(items) else ""
        return self._message(title, items, more)

    def test(self) -> Message:
        item = Item("test", self.say("test_title"), self.say("test_body"), self.link("test", "test"))
        return self._message(item.title, [item], "")

    def _message(self, title: str, items: list[Item], more: str) -> Message:
        return Message(
            title=one_line(title),
            items=items,
            more=more,
            product=one_line(self.config.product_name),
            language=self.texts.language(self.locale, "open"),
            open_label=self.say("open"),
            unsubscribe_label=self.say("unsubscribe"),
            unsubscribe_url=self.unsubscribe_url,
        )

    def _notice(self, notice: Notice, count: int) -> Item:
        link = notice["url"] or self._home()
        if self.link_only:
            return Item(notice["notice"], self.say("title_notice"), "", link, is_notice=True)
        text = notice["text"].strip() if count == 1 else shorten(notice["text"], _TEXT_LENGTH)
        return Item(
            notice["notice"],
            one_line(notice["title"]) or self.say("title_notice"),
            "",
            link,
            text,
            is_notice=True,
        )

    def _home(self) -> str:
        page = self.config.session_url
        return urljoin(page, "/") if page and page.lower().startswith("http") else f"{self.config.base_url}/"

    def _item(self, kind: str, run: RunObject) -> Item:
        case = run["state"] if kind == "result" else kind
        status = self.say(f"status_{case}")
        outcome = self.say("outcome_worker_lost" if run["cause"] == "worker_lost" else f"outcome_{case}")
        link = self.link(run["session"], run["id"])
        schedules = None
        if run["via"] == "schedule" and kind == "result":
            schedules = Button(self.say("schedule_manage"), link if "#" in link else f"{link}#schedules")
        if self.link_only:
            # Nor is there a link to answer, as its page shows the question to whoever has it.
            title = self.say("title", status=status, topic=self.config.product_name)
            return Item(run["id"], title, outcome, link, schedules=schedules)
        question = shorten(_question(run["input"])[:OPENING], 280)
        topic = shorten(question or run["agent"], _TOPIC_LENGTH)
        answer = Button(self.say("answer"), self.answer_url) if self.answer_url else None
        return Item(
            run=run["id"],
            title=self.say("title", status=status, topic=topic),
            outcome=outcome,
            link=link,
            summary=_summary(kind, run),
            asked=self.say("asked", question=question) if len(question) > _TOPIC_LENGTH else "",
            notes=tuple(self._notes(kind, run)),
            answer=answer,
            schedules=schedules,
            answers=self._answers(answer, run["question"]) if answer and run["question"] else (),
        )

    def _answers(self, answer: Button, question: Question) -> tuple[Button, ...]:
        choices = question["choices"] or []
        if not 0 < len(choices) <= _MOST_CHOICES:
            return (answer,)
        return tuple(
            Button(shorten(choice_label(choice, self.texts, self.locale), 80), f"{answer.url}?choice={place}")
            for place, choice in enumerate(choices)
        )

    def _notes(self, kind: str, run: RunObject) -> Iterator[str]:
        choices = run["question"]["choices"] if kind == "question" and run["question"] else None
        if choices and not self.answer_url:
            listed = " / ".join(choice_label(it, self.texts, self.locale) for it in choices[:_MOST_CHOICES])
            yield self.say("choices", choices=shorten(listed, 280))
        if kind != "result":
            return
        if run["partial"]:
            yield self.say("note_partial")
        for caveat, tools in _caveats(run["tools"]).items():
            if tools:
                yield self.say(f"note_{caveat}", tools=shorten(", ".join(dict.fromkeys(tools)), 120))

    def link(self, session: str, run: str) -> str:
        template = self.config.session_url or self.config.base_url + "/?session={session}&run={run}"
        return template.replace("{session}", quote(session, safe="")).replace("{run}", run)

    def say(self, code: str, **values: object) -> str:
        return self.texts.get(code, self.locale, product=self.config.product_name, **values)


def _question(value: Any) -> str:
    if isinstance(value, dict):
        value = next((value[name] for name in _INPUT_FIELDS if isinstance(value.get(name), str)), None)
    return value if isinstance(value, str) else ""


def _summary(kind: str, run: RunObject) -> str:
    if kind == "question":
        return summarize(run["question"]["prompt"], _TEXT_LENGTH) if run["question"] else ""
    if kind == "milestone":
        return summarize(run["milestones"][-1]["message"], _TEXT_LENGTH) if run["milestones"] else ""
    summary = run["summary"] or ""
    return (
        summarize(summary, _TEXT_LENGTH)
        if _is_markdown(summary, run)
        else shorten(summary[:OPENING], _TEXT_LENGTH)
    )


def _is_markdown(summary: str, run: RunObject) -> bool:
    """Only an agent's own is. One made from the answer is plain, and reading it again would eat its `*` and `_`."""
    return run["format"] == "markdown" and not run["expired"] and summary != opening_of(run)


def _caveats(calls: Sequence[Call]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {"unconfirmed": [], "stale": [], "incomplete": [], "missing": []}
    for call in calls:
        tool = call["tool"]
        if call["state"] == "unknown":
            found["unconfirmed"].append(tool)
        elif call["stale"]:
            found["stale"].append(tool)
        elif call["partial"]:
            found["incomplete"].append(tool)
        elif call["state"] == "ok":
            found["missing"] = [other for other in found["missing"] if other != tool]  # it was tried again
        elif call["state"] != "deferred":
            found["missing"].append(tool)
    return found
