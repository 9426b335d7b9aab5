"""What the hub serves to the pages: files, policy, Markdown and the console's reads."""

import pytest

from afterword.core.text.markdown import render
from afterword.hub.routes.pages import LONGEST_RENDERED


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("<script>a</script> & b", "<p>&lt;script&gt;a&lt;/script&gt; &amp; b</p>\n"),
        ("[a](javascript:b)", "<p>[a](javascript:b)</p>\n"),
        ("[a](/console) ![b](data:image/png,x)", "<p>[a](/console) ![b](data:image/png,x)</p>\n"),
        ('```"><b>\n<b>\n```', '<pre tabindex="0"><code>&lt;b&gt;\n</code></pre>\n'),
        (
            '![<b>](https://example.com/"a)',
            '<p><a href="https://example.com/%22a" target="_blank" rel="noopener noreferrer nofollow">'
            "&lt;b&gt;</a></p>\n",
        ),
    ],
)
def test_markdown_is_safe_in_a_page(text, html):
    assert render(text) == html


async def test_html_is_for_the_runs_owner_and_bounded(hub, user):
    short = await hub.submit(user, "echo", "**hi**")
    long = await hub.submit(user, "echo", "x" * (LONGEST_RENDERED + 1))
    await hub.ended(user, long)
    assert (await hub.http("GET", f"/v1/runs/{short}/html", user)).json == {
        "html": "<p><strong>hi</strong></p>\n"
    }
    assert (await hub.http("GET", f"/v1/runs/{short}/html", "another")).code == "not_found"
    assert (await hub.http("GET", f"/v1/runs/{long}/html", user)).code == "too_large"


@pytest.mark.parametrize("path", ["/", "/console"])
async def test_pages_have_a_strict_policy(hub, path):
    policy = (await hub.http("GET", path)).headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert {word for rule in policy.split("; ") for word in rule.split()[1:]} == {"'none'", "'self'"}


async def test_only_the_pages_own_files_are_served(hub):
    assert (await hub.http("GET", "/static/src/index.js")).status == 200
    for path in (
        "package.json",
        "eslint.config.js",
        "src/..%2Feslint.config.js",
        "pages/vendor/punycode.js",
        "src/",
    ):
        assert (await hub.http("GET", f"/static/{path}")).status == 404


async def test_the_consoles_routes_need_the_api_key_and_show_no_text(hub, user):
    run = await hub.submit(user, "echo", "private words")
    await hub.ended(user, run)
    for method, path in [
        ("GET", "overview?limit=100"),
        ("GET", f"runs/{run}/timeline"),
        ("POST", f"runs/{run}/cancel"),
    ]:
        assert (await hub.http(method, f"/v1/admin/{path}", user)).code == "forbidden"
        response = await hub.http(method, f"/v1/admin/{path}", backend=True)
        assert response.status == 200
        assert "private words" not in response.text
