"""The demo's agent. A keyword in the question picks a script."""

import asyncio
import itertools
import re
import time
from collections.abc import Awaitable, Callable

from afterword import AnswerTimeout, Budget, Run, ToolResult
from afterword.demo.later import Later, read_later
from afterword.demo.sales import MONTHS, PRODUCTS, REGIONS
from afterword.demo.tools import Grouping, Rows, app, db_query, draw_chart, pdf_parse, place_order, web_search

EXAMPLES = [
    "Quick: which region sold the most?",
    "Analyse the finances of Q3",
    "Audit every month, region and product",
    "Read the annual report",
    "Search for market news",
    "Order more of our best seller",
    "Send me the best region every Monday at 9",
    "Tell me the news in two minutes",
]
_SCRIPTED = "\n\n*This demo is scripted and uses no model. Its figures are computed from generated sales.*"


@app.agent(
    ack="Looking into it…",
    budget=Budget(reassure_after=4, detach_after=6, deadline=16, reserve=1),
    examples=EXAMPLES,
    durable=True,
    steerable=True,
)
async def analyst(run: Run) -> None:
    if run.via != "schedule" and (later := read_later(str(run.input))):
        await _schedule(run, later)
    else:
        await (_script_for(str(run.input)) or _introduce)(run)
    run.write(_SCRIPTED)


def _script_for(question: str) -> Callable[[Run], Awaitable[None]] | None:
    return next((script for words, script in _SCRIPTS if re.search(words, question.lower())), None)


async def _schedule(run: Run, later: Later) -> None:
    """A question that says only when, as "Send me this every Monday" does, means the last one that has a script."""
    asked = [EXAMPLES[0], *(str(earlier["input"]) for earlier in await run.history()), later.question]
    question = next(it for it in reversed(asked) if _script_for(it) and not read_later(it))
    at = None if later.cron else await run.step("now", time.time) + later.seconds
    schedule = await run.schedule(f"{question[:100]}, {later.when}", question, cron=later.cron, at=at)
    zone = f" ({schedule['timezone']})" if later.cron else ""
    run.write(
        f"I'll answer “{question}” **{later.when}**{zone}. You can pause or delete that under Schedules."
    )


async def _quick_answer(run: Run) -> None:
    run.preview(
        f"Probably {max(REGIONS, key=REGIONS.__getitem__)}, our largest region. Checking the figures…"
    )
    best, second, *_ = _ranked(await db_query("region"))
    await _say(run, "Rank the regions by revenue, and name the runner-up for scale.", 1, run.reason)
    text = f"**{best['name']}** sold the most this year: ${best['revenue']:,}, ahead of {second['name']}"
    await _say(run, f"{text} with ${second['revenue']:,}.", 0.6)


async def _analyse_quarter(run: Run) -> None:
    number = await _quarter_meant(run)
    run.progress("Fetching the sales", 0.1)
    plan = f"I need Q{number} by month, region and product, and the other quarters to compare it with."
    await _say(run, plan, 0.5, run.reason)
    quarters, months, regions, products = await asyncio.gather(
        db_query("quarter"),
        db_query("month", number),
        db_query("region", number),
        db_query("product", number),
    )
    run.milestone("Sales data fetched")
    now, by_region = _rows(quarters)[number - 1], _ranked(regions)
    headline = f"Q{number} revenue was ${now['revenue']:,}"
    if number > 1:
        change = now["revenue"] / _rows(quarters)[number - 2]["revenue"] - 1
        headline += f", {'up' if change >= 0 else 'down'} {abs(change):.1%} on Q{number - 1}"
    headline += f", with a gross margin of {now['profit'] / now['revenue']:.1%}."
    run.progress("Writing the analysis", 0.3)
    await _say(run, f"## Q{number} finances\n\n{headline} That is **${now['profit']:,}** of gross profit.", 2)
    await _say(run, f"\n\n### By region\n\n{_table('Region', by_region)}", 2)
    run.source(f"https://example.com/ledger/q{number}", f"Sales ledger, Q{number}")
    run.milestone("Regions compared")
    await _say(run, "\n\n*While I work, send me a region's name, and I will show only its products.*", 0.5)

    run.progress("Charting", 0.6)
    labels = [MONTHS[row["name"] - 1] for row in _rows(months)]
    if chart := await draw_chart(f"Q{number} by month", labels, _rows(months)):
        run.data("chart", chart.value)
        run.milestone("Chart drawn")
    if not await _take_steering(run, number, run.input):
        await _say(run, f"\n\n### By product\n\n{_table('Product', _ranked(products))}", 2)
        await _take_steering(run, number)

    run.progress("Drawing conclusions", 0.9)
    thinnest, *_, richest = sorted(_rows(products), key=lambda row: row["profit"] / row["revenue"])
    leader = f"{by_region[0]['name']} led with {by_region[0]['revenue'] / now['revenue']:.0%} of revenue."
    margins = f"{richest['name']} sales have the best margin, and {thinnest['name']} sales the thinnest."
    await _say(run, f"\n\n### What stands out\n\n- {leader}\n- {margins}", 2.5)
    run.summary(f"{headline} {leader}")


async def _quarter_meant(run: Run) -> int:
    """The one that was named last in this conversation."""
    questions = [*(earlier["input"] for earlier in await run.history()), run.input]
    named = re.findall(r"q([1-4])", " ".join(map(str, questions)).lower())
    return int(named[-1]) if named else 3


async def _take_steering(run: Run, quarter: int, question: object = "") -> bool:
    """Shows the products of the region that the user named last, if any.

    A message that comes after the last call of `incoming` starts a run of its own.
    """
    messages = await run.incoming()
    if not all(_region_in(message) for message in messages):
        run.write(f"\n\nThis script can only be steered to a region: {', '.join(REGIONS)}.")
    region = _region_in(" ".join(map(str, [question, *messages])))
    if region:
        run.reason(f"The user wants {region} only, so I'll query its products.")
        products = _ranked(await db_query("product", quarter, region))
        await _say(run, f"\n\n### By product, {region} only\n\n{_table('Product', products)}", 1)
    return region is not None


def _region_in(message: object) -> str | None:
    named = re.findall(rf"\b({'|'.join(REGIONS)})\b", str(message), re.IGNORECASE)
    return named[-1].title() if named else None


async def _audit(run: Run) -> None:
    run.write(
        "## Audit\n\nThis script takes longer than its deadline allows. What it has written is kept.\n\n"
    )
    groupings: list[Grouping] = ["month", "region", "product"]
    lines = list(itertools.product(range(1, 5), groupings))
    for done, (quarter, by) in enumerate(lines):
        run.progress(f"Auditing Q{quarter} by {by}", done / len(lines))
        if rows := (await db_query(by, quarter)).value:
            total = sum(row["revenue"] for row in rows)
            await _say(run, f"- Q{quarter} by {by}: {len(rows)} lines add up to ${total:,}.\n", 1)
        await run.step("pause", asyncio.sleep, 1.5)


async def _read_report(run: Run) -> None:
    report = await pdf_parse()
    if not (pages := report.value):
        await _say(run, "I could not read any of the annual report in time.", 0.5)
        return
    best = max(pages, key=lambda page: page["revenue"])
    text = f"Revenue from Jan to {pages[-1]['name']} was **${sum(page['revenue'] for page in pages):,}**"
    await _say(run, f"{text}, and {best['name']} was the best of those months.", 0.6)
    if report.partial:
        await _say(run, f" Time ran out after **{len(pages)} of 12 pages**, so the rest is missing.", 0.4)


async def _search(run: Run) -> None:
    hits = await web_search("market")
    notes = "\n".join(f"- {hit}" for hit in hits.value or ["Nothing was found."])
    source = "From the web" if hits.ok else "The web search timed out, so this comes from **our own notes**"
    await _say(run, f"{source}:\n\n{notes}", 1)
    run.source("https://example.com/notes/market", "Our market notes")


async def _order(run: Run) -> None:
    best = max(_rows(await db_query("product")), key=lambda row: row["units"])
    product, units = best["name"], best["units"] // 12
    await _say(run, f"Our best seller is the **{product}**, at about {units} a month.\n\n", 0.5)
    prompt = f"Order {units} more for ${units * PRODUCTS[product][1]:,}?"
    try:
        approved = await run.ask(prompt, choices=["Approve", "Decline"], by_link=True) == "Approve"
    except AnswerTimeout:
        approved = False
    if not approved:
        run.write("Nothing was ordered.")
        return
    order = await place_order(product, units)
    if order.state == "unknown":
        run.write("The order is still to be confirmed. Please don't place it again.")
    else:
        run.write(f"Order **#{order.value}** is placed." if order.ok else "The order could not be placed.")


async def _introduce(run: Run) -> None:
    total = sum(row["revenue"] for row in _rows(await db_query("quarter")))
    questions = "\n".join(f"- {example}" for example in EXAMPLES)
    await _say(run, f"Revenue for the year was **${total:,}**. I can answer these:\n\n{questions}", 0.6)


async def _say(run: Run, text: str, seconds: float, write: Callable[[str], None] | None = None) -> None:
    """Word by word, as a model would. A later attempt gets the first one's `began`, and so catches up at once."""
    began = await run.step("began", time.time)
    words = re.findall(r"\s*\S+\s*", text)
    for count, word in enumerate(words, 1):
        (write or run.write)(word)
        await asyncio.sleep(began + seconds * count / len(words) - time.time())


def _rows(result: ToolResult[Rows]) -> Rows:
    if result.value is None:
        raise RuntimeError(result.for_model())
    return result.value


def _ranked(result: ToolResult[Rows]) -> Rows:
    return sorted(_rows(result), key=lambda row: -row["revenue"])


def _table(heading: str, rows: Rows) -> str:
    lines = [
        f"| {row['name']} | ${row['revenue']:,} | {row['profit'] / row['revenue']:.1%} |" for row in rows
    ]
    return "\n".join([f"| {heading} | Revenue | Margin |", "| --- | ---: | ---: |", *lines])


_SCRIPTS: list[tuple[str, Callable[[Run], Awaitable[None]]]] = [
    (r"\b(audit|deadline)", _audit),
    (r"\b(order|buy|restock)\b", _order),
    (r"\b(search|news|market)", _search),
    (r"\b(annual|document|pdf|parse)", _read_report),
    (r"\bquick", _quick_answer),
    (r"\b(analy|financ|quarter|(q[1-4]|north|south|east|west)\b)|分析|财务|季度", _analyse_quarter),
    (r"\b(region|most|best)", _quick_answer),
]
