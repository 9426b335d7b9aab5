"""What `afterword doctor` asks Slack. It posts nothing."""

from afterword.core.notify.channels import kind_of, sample_of
from afterword.core.notify.slack import SCOPES
from afterword.live.checks import Finding
from afterword.notifier.channels.configured import open_http
from afterword.notifier.slack.bot import Bot, Declined, Unreachable
from afterword.store import replies
from afterword.store.settings import list_agents
from afterword.store.store import Store
from afterword.store.tenants import with_channel


async def check_slack(store: Store) -> list[Finding]:
    config, findings = store.config, list[Finding]()
    urls = {f"The channel slack of {name}": url for name, url in (await with_channel(store, "slack")).items()}
    if shared := config.channels.get("slack"):
        urls = {"AFTERWORD_CHANNELS__SLACK": shared.get_secret_value(), **urls}
    if not urls:
        findings.append(Finding("warning", "No channel is named slack, so there is no bot to answer."))
    async with open_http(config) as http:
        for name, url in urls.items():
            if token := _bot_token(url):
                findings.append(await _check_bot(name, Bot(config, http, token)))
            else:
                findings.append(
                    Finding("error", f"{name} has no bot token, as in slack://xoxb-TOKEN/{{address}}.")
                )
        if config.slack_app_token:
            findings.append(await _check_app(Bot(config, http, config.slack_app_token.get_secret_value())))
    agents = [agent.name for agent in await list_agents(store)]
    if config.slack_agent not in agents and (config.slack_agent or len(agents) != 1):
        known = ", ".join(agents) or "none, as no worker has started"
        findings.append(Finding("warning", f"Set AFTERWORD_SLACK_AGENT to one of the agents: {known}."))
    if not replies.are_allowed(store):
        why = "AFTERWORD_SUBMIT=backend refuses messages from Slack, unless AFTERWORD_ALLOW_REPLIES=true."
        findings.append(Finding("warning", why))
    return findings


def _bot_token(url: str) -> str | None:
    try:
        sample = sample_of(url.strip())
    except ValueError:
        return None
    return sample.access_token if kind_of(sample) == "Slack" and sample.mode == "bot" else None


async def _check_bot(name: str, bot: Bot) -> Finding:
    try:
        me = await bot.call(bot.api.auth_test)
    except (Declined, Unreachable) as error:
        return Finding("error", f"{name}: Slack did not accept the token ({error}).")
    granted = me.headers.get("x-oauth-scopes", "").replace(",", " ").split()
    if missing := [scope for scope in SCOPES if scope not in granted]:
        advice = "Update the app from `afterword slack-manifest`, and install it again."
        return Finding("error", f"{name}: the token lacks the scopes {', '.join(missing)}. {advice}")
    return Finding("ok", f"{name}: installed in {me.get('team') or me['team_id']}, with all its scopes.")


async def _check_app(app: Bot) -> Finding:
    try:
        await app.call(app.api.apps_connections_open, app_token=app.api.token)
    except (Declined, Unreachable) as error:
        return Finding("error", f"AFTERWORD_SLACK_APP_TOKEN needs the scope connections:write ({error}).")
    return Finding("ok", "AFTERWORD_SLACK_APP_TOKEN can connect by Socket Mode.")
