"""A user within a tenant, as one string. So whatever is keyed by it keeps the tenants apart."""

from afterword.core.errors import Code, Refused
from afterword.core.limits import NAME_LENGTH
from afterword.core.wire.values import valid_text

_MARK = "\x1f"
"""No tenant's name has a control character."""


def account(name: str, tenant: str | None) -> str:
    """With no tenant it is the name itself, unless that could pass for a tenant's user."""
    return f"{_MARK}{tenant or ''}{_MARK}{name}" if tenant or name.startswith(_MARK) else name


def split(account: str) -> tuple[str, str | None]:
    """The name and the tenant."""
    if not account.startswith(_MARK):
        return account, None
    _, tenant, name = account.split(_MARK, 2)
    return name, tenant or None


def name_of(account: str) -> str:
    return split(account)[0]


def tenant_of(account: str) -> str | None:
    return split(account)[1]


def check_tenant(name: str, code: Code = "bad_request") -> str:
    if not 0 < len(name) <= NAME_LENGTH or valid_text(name) != name or min(name) < " ":
        raise Refused(
            code, f"A tenant's name must be 1 to {NAME_LENGTH} characters, with no control character."
        )
    return name
