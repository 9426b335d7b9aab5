import asyncio
import subprocess
import sys

from celery import Celery

from tests.harness.processes import ROOT, Process, clean_environment, until
from tests.harness.stack import API_KEY

EXAMPLES = ROOT / "examples/jobs"


async def follow_and_stop(hub, user, view):
    """Stops the session's second run once it has written something."""
    run = (await until(lambda: list(view.runs)[1:]))[0]
    await view.sees(run, lambda it: it["text"] and it["progress"])
    await hub.http("POST", f"/v1/runs/{run}/cancel", user)


async def test_celery(hub, user, tmp_path):
    broker = {"data_folder_in": tmp_path, "data_folder_out": tmp_path, "control_folder": tmp_path / "control"}
    broker = {name: str(path) for name, path in broker.items()} | {"polling_interval": 0.05}
    (tmp_path / "broker.py").write_text(f"broker_transport_options = {broker!r}")
    env = {
        "AFTERWORD_URL": hub.url,
        "AFTERWORD_API_KEY": API_KEY,
        "CELERY_BROKER_URL": "filesystem://",
        "CELERY_CONFIG_MODULE": "broker",
        "PYTHONPATH": str(tmp_path),
    }
    flags = ["-c", "1", "-l", "info", "--without-mingle", "--without-gossip", "--without-heartbeat"]
    command = [sys.executable, "-m", "celery", "-A", "celery_report", "worker", *flags]
    worker = Process(command, tmp_path / "worker.log", ready=" ready.", env=env, cwd=EXAMPLES).start()
    sender = Celery(broker="filesystem://", broker_transport_options=broker)
    try:
        async with hub.client(user) as client:
            view = await client.subscribe()
            sender.send_task("celery_report.build_report", [user, "s", 2])
            run = await view.ended((await until(lambda: list(view.runs)))[0])
            assert run["text"] == "- Region 1 is counted.\n- Region 2 is counted.\n"
            assert (run["state"], run["summary"]) == ("completed", "The report on 2 regions is ready.")
            sender.send_task("celery_report.build_report", [user, "s", 10_000])
            await follow_and_stop(hub, user, view)
            await until(lambda: worker.log.count("succeeded in") == 2)
    finally:
        worker.terminate()
        await worker.exited()


async def test_curl(hub, user):
    def export(tables):
        env = clean_environment() | {"AFTERWORD_URL": hub.url, "AFTERWORD_API_KEY": API_KEY}
        command = ["sh", EXAMPLES / "export.sh", user, "Q3 / 销售", str(tables)]
        return asyncio.create_subprocess_exec(*command, env=env, stdout=subprocess.PIPE)

    async with hub.client(user) as client:
        view = await client.subscribe("Q3 / 销售")
        process = await export(2)
        run = await view.ended((await process.communicate())[0].decode().strip())
        assert run["text"] == "- Table 1 is exported.\n- Table 2 is exported.\n"
        assert (process.returncode, run["state"], run["summary"]) == (0, "completed", "The export is ready.")
        process = await export(300)
        await follow_and_stop(hub, user, view)
        assert await process.wait() == 1
