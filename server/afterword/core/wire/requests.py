"""The models that validate frames and bodies. Unknown fields are ignored, and the reply names them."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, TypeVar
from zoneinfo import available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, RootModel, ValidationError

from afterword.core.errors import Refused
from afterword.core.limits import NAME_LENGTH
from afterword.core.runs.run import Format

_zones = cache(available_timezones)
_YEAR = 366 * 86400


def check_session(name: str) -> str:
    # URL parsers resolve these two away, even when percent-encoded.
    if name in (".", "..") or not 0 < len(name) <= NAME_LENGTH:
        raise ValueError(f'must be 1 to {NAME_LENGTH} characters, and not "." or ".."')
    return name


Name = Annotated[str, Field(min_length=1, max_length=NAME_LENGTH)]
TENANT_PATTERN = r"^[^\x00-\x1f]+$"
TenantName = Annotated[Name, Field(pattern=TENANT_PATTERN)]
SessionName = Annotated[Name, AfterValidator(check_session)]
# JSON has one kind of number, so 7.0 is an integer too.
WHOLE = BeforeValidator(lambda it: int(it) if isinstance(it, float) and it.is_integer() else it)


class Request(BaseModel):
    model_config = ConfigDict(strict=True)


class Hello(Request):
    token: str


class AboutSession(Request):
    session: SessionName


class Subscribe(AboutSession):
    epoch: Annotated[str, Field(max_length=NAME_LENGTH)] | None = None
    after: Annotated[int, Field(ge=0), WHOLE] | None = None


class BrowserTool(Request):
    name: Name
    description: str = ""
    parameters: dict[str, Any] = Field({"type": "object", "properties": {}}, description="A JSON Schema.")


class UiContext(Request):
    description: str
    value: Any


class FromPage(Request):
    """What a page says of itself, with a question or with a browser tool's result. None of it is trusted."""

    browser_tools: list[BrowserTool] | None = Field(
        None, max_length=128, description="Those that it can run."
    )
    ui_state: Any = Field(None, description="The state that it shares with the agent.")
    ui_context: list[UiContext] | None = Field(None, description="What the agent should know of it.")

    @property
    def page(self) -> dict[str, Any]:
        given = {name for name in FromPage.model_fields if getattr(self, name) is not None}
        return self.model_dump(include=given) if given else {}


class NewRun(FromPage):
    agent: Name
    input: Any = None
    key: Name | None = None
    locale: Annotated[str, Field(max_length=64)] | None = None
    detach_after: Annotated[float, Field(ge=0, le=_YEAR)] | None = None
    options: Any = Field(None, description="The client's own JSON, for the agent. It is not trusted.")
    parent: Name | None = Field(
        None, description="The run to follow; null for none. Unset: the previous run."
    )
    replaces: Name | None = Field(None, description="The run that this one regenerates or edits.")
    files: list[Name] = Field([], max_length=100, description="Ids from POST /v1/files.")
    traceparent: Annotated[str, Field(max_length=NAME_LENGTH)] | None = None
    context: Any = Field(None, description="API key only. Given to the agent, and never sent to clients.")
    external: bool = Field(False, description="API key only. Opens a run for an outside job.")
    deadline: Annotated[float, Field(gt=0, le=_YEAR)] | None = Field(None, description="Of an outside job.")
    format: Format = Field("markdown", description="Of an outside job's text.")


class Submit(NewRun, AboutSession):
    pass


def check_zone(name: str) -> str:
    if name not in _zones():
        raise ValueError("must be a time zone's name, such as Europe/Lisbon")
    return name


class Named(Request):
    name: Name


class ScheduleBody(Request):
    agent: Name | None = Field(None, description="Needed, unless the body has only `paused`.")
    input: Any = None
    session: SessionName | None = Field(None, description="Unset, each run has a new conversation.")
    cron: Name | None = None
    at: float | Name | None = Field(None, description="In place of `cron`: ISO 8601, or Unix seconds.")
    timezone: Annotated[str, AfterValidator(check_zone)] | None = Field(
        None, description="Unset, the user's."
    )
    paused: bool = False
    locale: Annotated[str, Field(max_length=64)] | None = None
    context: Any = Field(None, description="API key only. Given to the agent, and never sent to clients.")


class AboutRun(Request):
    run: Name


class SteerBody(Request):
    input: Any
    key: Name | None = None


class Steer(SteerBody, AboutRun):
    pass


class ClaimBody(Request):
    question: Name
    by: Name = Field(description="The page's own random name.")


class Claim(ClaimBody, AboutRun):
    pass


class AnswerBody(FromPage):
    question: Name
    value: Any
    error: str | None = Field(None, description="Why a browser tool failed.")


class Answer(AnswerBody, AboutRun):
    pass


Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], value: Any, *, strict: bool | None = None) -> Model:
    """Raises `bad_request`, naming the fields at fault but never their values."""
    try:
        return model.model_validate(value, strict=strict)
    except ValidationError as error:
        raise Refused("bad_request", "; ".join(f"{at}: {why}" for at, why in faults(error)[:5])) from None


def ignored(model: type[BaseModel], value: Mapping[str, Any]) -> dict[str, list[str]]:
    """For the reply. It is empty if the model knows every field."""
    unknown = [name[:NAME_LENGTH] for name in value if name not in known] if (known := _names(model)) else []
    return {"ignored": unknown[:20]} if unknown else {}


@cache
def _names(model: type[BaseModel]) -> set[str]:
    """Empty if it takes any."""
    if issubclass(model, RootModel) or model.model_config.get("extra") == "allow":
        return set()
    return {field.alias or name for name, field in model.model_fields.items()}


def faults(error: ValidationError) -> list[tuple[str, str]]:
    return [
        (".".join(map(str, fault["loc"])) or "body", fault["msg"].removeprefix("Value error, "))
        for fault in error.errors(include_url=False, include_input=False)
    ]
