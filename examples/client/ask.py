"""Asks an agent a question and prints the answer as it is written.

Set AFTERWORD_URL and AFTERWORD_TOKEN, then: python ask.py AGENT QUESTION
"""

import asyncio
import os
import sys

from afterword.client import connect


async def main(agent, question):
    async with connect(os.environ["AFTERWORD_URL"], os.environ["AFTERWORD_TOKEN"]) as client:
        session = await client.subscribe("script")
        run_id = await client.submit("script", agent, question)
        shown = ""
        async for run in session.watch(run_id):
            if not run["text"].startswith(shown):  # the agent has started over
                shown = ""
                print()
            print(run["text"][len(shown) :], end="", flush=True)
            shown = run["text"]
        print(f"\n[{run['state']}]")
        await client.seen(run_id)


asyncio.run(main(*sys.argv[1:]))
