"""The checks behind `afterword doctor`. No finding holds a secret, a channel's URL or the JWKS's."""

from collections import Counter
from collections.abc import Iterator

from afterword.cli.admin.slack import check_slack
from afterword.core.config import Config
from afterword.core.errors import AfterwordError, SetupError
from afterword.core.text.texts import Texts
from afterword.hub.auth import Auth
from afterword.hub.jwks import fetch_keys
from afterword.live.checks import Finding, check_redis
from afterword.notifier.channels.apprise import open_channels
from afterword.store.roster import list_processes
from afterword.store.settings import list_agents
from afterword.store.store import Store
from afterword.store.trial import require_database, try_files, try_run
from afterword.upgrade.upgrade import NotUpgraded, open_current

_SECRET_LENGTH = 32


async def diagnose(config: Config) -> dict[str, list[Finding]]:
    """Findings by section. A fault in one section doesn't hide the others."""
    try:
        redis = await check_redis(config)
    except SetupError as error:
        redis = [Finding("error", str(error))]
    deployment = await _deployment(config, has_redis=all(finding.level != "error" for finding in redis))
    return {
        "Redis": redis,
        "Secrets": [*_secrets(config), *([await _key_set(config.jwks_url)] if config.jwks_url else [])],
        "Notifications": list(_notifications(config)),
        **deployment,
    }


def _secrets(config: Config) -> Iterator[Finding]:
    try:
        Auth(config)
    except SetupError as error:
        yield Finding("error", str(error))
    for name, secret in (("AFTERWORD_SECRET", config.secret), ("AFTERWORD_API_KEY", config.api_key)):
        if secret is None:
            continue
        if len(secret.get_secret_value().encode()) < _SECRET_LENGTH:
            advice = "Make one with `openssl rand -hex 32`."
            yield Finding("warning", f"{name} is shorter than {_SECRET_LENGTH} bytes. {advice}")
        else:
            yield Finding("ok", f"{name} is set.")
    if config.api_key is None:
        yield Finding(
            "warning", "AFTERWORD_API_KEY is not set: the backend's routes and the console are shut."
        )
    elif config.api_key == config.secret:
        yield Finding("warning", "AFTERWORD_API_KEY, which travels in requests, equals AFTERWORD_SECRET.")


async def _key_set(url: str) -> Finding:
    try:
        usable = Counter(key.algorithms[0] for key in await fetch_keys(url))
    except SetupError as error:
        return Finding("error", str(error))
    return Finding(
        "ok", f"AFTERWORD_JWKS_URL lists keys: {', '.join(f'{n} {it}' for it, n in usable.items())}."
    )


def _notifications(config: Config) -> Iterator[Finding]:
    if config.web_push_key:
        yield Finding("ok", "push: AFTERWORD_PUSH_KEY is set.")
    elif not config.channels:
        yield Finding("warning", "No AFTERWORD_CHANNELS__<NAME> is set: users who leave are not told.")
    if config.webhook_url and config.webhook_secret:
        yield Finding("ok", "Webhooks have a URL and a secret. Nothing was sent.")
    elif config.webhook_url:
        yield Finding("error", "AFTERWORD_WEBHOOK_URL needs AFTERWORD_WEBHOOK_SECRET.")
    for name, url in config.channels.items():
        try:
            channel = open_channels(config.model_copy(update={"channels": {name: url}}))[name]
        except SetupError as error:
            yield Finding("error", str(error))
        else:
            to = "each user's own address" if channel.is_addressed else "one fixed destination"
            yield Finding("ok", f"{name}: a well-formed URL, for {to}. Nothing was sent.")
    if config.channels and not config.public_url:
        yield Finding(
            "warning", f"AFTERWORD_PUBLIC_URL is not set: links to the hub go to {config.base_url}."
        )
    try:
        Texts.load(config.messages)
    except SetupError as error:
        yield Finding("error", str(error))


async def _deployment(config: Config, *, has_redis: bool) -> dict[str, list[Finding]]:
    try:
        await require_database(config)
        if not has_redis:
            why = "The database answers. No run is tried until Redis is put right."
            return {"Database and files": [Finding("warning", why)]}
        async with open_current(config) as store:
            tried = [await try_run(store), await try_files(store)]
            slack = {"Slack": await check_slack(store)} if config.hears_slack else {}
            return {"Database and files": tried, **slack, "Running": await _running(store)}
    except AfterwordError as error:
        return {
            "Database and files": [
                Finding("warning" if isinstance(error, NotUpgraded) else "error", str(error))
            ]
        }


async def _running(store: Store) -> list[Finding]:
    config, processes, agents = store.config, await list_processes(store), await list_agents(store)
    without = {
        "hub": "clients can't connect, and no deadline fires",
        "worker": "no agent answers",
        "notifier": "notifications wait until one starts",
    }
    findings = []
    for role, consequence in without.items():
        if names := [each["name"].partition("@")[2] for each in processes if each["role"] == role]:
            findings.append(Finding("ok", f"{role}: {', '.join(names)}"))
        elif (
            role != "notifier"
            or config.channels
            or config.web_push_key
            or config.webhook_url
            or config.hears_slack
        ):
            findings.append(Finding("warning", f"No {role} is running: {consequence}."))
    served = {name for each in processes for name in each.get("agents", ())}
    if idle := [agent.name for agent in agents if agent.name not in served]:
        findings.append(
            Finding(
                "warning",
                f"No worker runs these agents, so they time out: {', '.join(idle)}. "
                "If one is gone for good, use `afterword agents remove NAME`.",
            )
        )
    return findings
