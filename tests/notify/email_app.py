"""An agent for conversations by email. A word in the question says what it does."""

from afterword import App, Failure
from tests.harness.agents import act, board_of

app = App()
TABLE = "| Region | Sales |\n| --- | --: |\n" + "".join(f"| <R{n}> | {n} |\n" for n in range(200))


@app.agent(steerable=True)
async def analyst(run):
    match run.input:
        case "report":
            run.source("https://example.com/q3", "Q3")
            await run.attach("报告.csv", "a,b\n")
            await run.attach("huge.bin", bytes(15 * 1024 * 1024))
            return f"**Sales**\n\n{TABLE}\nThe end."
        case "fail":
            run.write("Half of it, **in bo")
            raise Failure("The ledger is locked.")
        case "ask twice":
            return " ".join([await run.ask(it, ["Yes", "No"], by_link=True) for it in ("Refund?", "Close?")])
        case "ask on the page":
            return await run.ask("Refund?", ["Yes", "No"])
        case "wait":
            await act(run, board_of(run.user), ["gate", "go"])
            return f"Steered: {await run.incoming()}"
    files = [f"{it.name}={(await it.read()).decode()}" for it in run.files]
    return f"Heard {run.input!r} via {run.via} after {len(await run.history())} {files}"
