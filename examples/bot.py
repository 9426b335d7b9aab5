import asyncio

from afterword import App, Budget, Run

app = App()


@app.agent(ack="Looking into it…", budget=Budget(detach_after=30, deadline=330))
async def parrot(run: Run):
    run.milestone("Question read")
    for word in f"You asked: {run.input}".split():
        await asyncio.sleep(0.1)  # your model's stream goes here
        yield f"{word} "
