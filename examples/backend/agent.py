"""The worker's side: an agent that trusts `run.context`, and a hook that keeps every answer."""

from afterword import App, EndedRun, Run

from .database import query

app = App()


@app.agent(ack="Looking into it…")
async def support(run: Run) -> str:
    return f"You are on the {run.context['plan']} plan, and asked: {run.input}"


@app.on_end
def keep(run: EndedRun) -> None:
    # It can be called twice for one run, so the run's id is the primary key.
    row = run["id"], run["user"], run["input"], run["state"], run["text"]
    query("INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?, ?)", *row)
