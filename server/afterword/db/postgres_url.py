"""A PostgreSQL URL as hosts and libpq write it, in the terms of asyncpg."""

import re
import ssl
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from afterword.core.errors import SetupError

# asyncpg sends whatever it doesn't know to the server, which refuses it. These are libpq's, Prisma's and Supabase's.
# DATABASE_TIMEOUT and the heartbeat do the work of the timeouts and keepalives.
_FOR_OTHER_CLIENTS = (
    "channel_binding connect_timeout keepalives keepalives_idle keepalives_interval keepalives_count "
    "tcp_user_timeout gssencmode sslcompression sslsni sslcertmode load_balance_hosts fallback_application_name "
    "pgbouncer connection_limit pool_timeout socket_timeout statement_cache_size schema supa"
)
# With a bare @, /, ? or # in the password, a part of it would be taken for the host, and be sent or shown.
_UNAMBIGUOUS = re.compile(r"\w+://([^@/?#]*@)?[^@/?#]*(/[^@?#]*(\?[^#]*)?|\?[^@#]*)?")


def unreadable() -> SetupError:
    return SetupError(
        "AFTERWORD_DATABASE_URL can't be read. Check its options, and percent-encode its password."
    )


def connection_options(url: str) -> dict[str, Any]:
    if not _UNAMBIGUOUS.fullmatch(url):
        raise unreadable()
    address, _, query = url.partition("?")
    given = dict(parse_qsl(query.replace("+", "%2B")))
    passed = {name: value for name, value in given.items() if name not in _FOR_OTHER_CLIENTS.split()}
    options: dict[str, Any] = {}
    if given.get("schema", "public") != "public":
        raise SetupError(
            "AFTERWORD_DATABASE_URL: in place of `schema`, give the database role a search_path."
        )
    if given.get("sslrootcert") == "system":  # as in libpq, that means verify-full
        options["ssl"] = context = ssl.create_default_context()
        if "sslcert" in given:
            context.load_cert_chain(given["sslcert"], given.get("sslkey"), given.get("sslpassword"))
        del passed["sslrootcert"]
    passed.setdefault("application_name", "afterword")
    return {"dsn": f"{address}?{urlencode(passed, quote_via=quote)}", **options}
