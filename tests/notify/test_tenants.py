"""A tenant's own channels, and fair turns on those that all share."""

import pytest
from pydantic import SecretStr

from afterword.core.accounts import account
from afterword.core.notify.channels import check_channel
from afterword.store import profiles, tenants
from tests.harness.processes import until
from tests.harness.smtp import Smtp
from tests.notify.desk import settings


@pytest.fixture
def own_smtp():
    with Smtp() as server:
        yield server


async def result_for(desk, tenant, name="ann", **contacts):
    await profiles.set_contacts(
        desk.store, user := account(name, tenant), contacts or {"email": desk.address}
    )
    return await desk.result(user=user)


async def test_a_tenants_channels_replace_the_deployments_by_name_with_no_restart(desk, smtp, own_smtp):
    desk.start_notifier()
    await desk.becomes(await result_for(desk, "acme"), email="sent")
    await tenants.put_tenant(desk.store, "acme", {}, {"email": own_smtp.url, "pager": own_smtp.url})
    own = await result_for(desk, "acme", email=desk.address, pager="pager@example.com")
    await desk.becomes(own, email="sent", pager="sent")
    await desk.becomes(
        await result_for(desk, "other", email=desk.address, pager="pager@example.com"), email="sent"
    )
    assert (len(smtp.to(desk.address)), len(own_smtp.to(desk.address)), len(own_smtp.mails)) == (2, 1, 2)
    assert str(own_smtp.port) + "?" not in desk.stack.dump()


async def test_what_waits_follows_a_change_of_the_channel(desk, smtp, own_smtp):
    own_smtp.refuse(desk.address, "451 Later", times=1000)
    await tenants.put_tenant(desk.store, "acme", {}, dict.fromkeys(["email", "pager", "team"], own_smtp.url))
    desk.start_notifier()
    run = await result_for(desk, "acme", **dict.fromkeys(["email", "pager", "team"], desk.address))
    await until(lambda: own_smtp.tries[desk.address] > 3)
    await tenants.put_tenant(desk.store, "acme", {}, {})
    # The deployment's `team` is one fixed destination, to which this user has not agreed.
    await desk.becomes(run, email="sent", pager="skipped", team="skipped")
    assert len(smtp.to(desk.address)) == 1


@settings(notify_concurrency=1)
async def test_a_tenants_server_that_hangs_holds_up_nobody_else(desk, own_smtp):
    own_smtp.hang(desk.address, after_taking_it=False)
    await tenants.put_tenant(desk.store, "acme", {}, {"email": own_smtp.url})
    desk.start_notifier()
    stuck = await result_for(desk, "acme")
    await until(lambda: own_smtp.tries[desk.address])
    await desk.becomes(await result_for(desk, "other"), email="sent")
    assert await desk.states(stuck) == {"email": "pending"}
    own_smtp.recover(desk.address)


async def test_a_channel_that_cannot_be_decrypted_waits_and_says_why(desk, smtp, own_smtp):
    await tenants.put_tenant(desk.store, "acme", {}, {"email": own_smtp.url})
    desk.store.config.api_key = SecretStr("another key")
    desk.start_notifier()
    await result_for(desk, "acme")

    async def reasons():
        return [it["reason"] for it in await desk.records("pending") if it["reason"]]

    assert "ENCRYPTION_KEY" in (await until(reasons))[0]
    assert not smtp.to(desk.address)


@settings(notify_concurrency=1)
async def test_a_newcomer_is_not_kept_behind_a_flood(desk, smtp):
    flood, colleague, newcomer = (f"{who}.{desk.address}" for who in ("flood", "colleague", "newcomer"))
    for _ in range(12):
        await result_for(desk, "acme", email=flood)
    await result_for(desk, "acme", "bob", email=colleague)
    await result_for(desk, "other", email=newcomer)
    desk.start_notifier()
    await desk.idle()
    order = [mail.recipients[0] for mail in smtp.mails if mail.recipients[0].endswith(desk.address)]
    assert (len(order), set(order[:3])) == (14, {flood, colleague, newcomer})


@pytest.mark.parametrize(
    "url", ["nope://hunter2", "slack://xoxb-hunter2/{user}", "mailto://a:hunter2@b.com?cc={address}"]
)
def test_a_bad_url_is_refused_without_being_repeated(url, caplog):
    with pytest.raises(ValueError, match="the channel email ") as refusal:
        check_channel("Email", url)
    assert "hunter2" not in str(refusal.value) + caplog.text
