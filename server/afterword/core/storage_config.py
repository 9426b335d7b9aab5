"""The settings that govern the database and files."""

from pydantic import BaseModel, PositiveInt, SecretStr, field_validator

from afterword.core.limits import MIB, Seconds


class StorageConfig(BaseModel):
    database_url: SecretStr | None = None
    """Required. [PostgreSQL or SQLite](history.md). Plain `DATABASE_URL` is your app's, and is not read."""
    database_timeout: Seconds = 5
    """How long an ordinary read or write may take."""
    keep_answers: Seconds | None = None
    """How long after a run's end its answer [shrinks to a summary](history.md#retention). Unset, never."""
    delete_after: Seconds | None = None
    """How long after its last run's end a conversation is erased. Unset, never."""
    files_url: SecretStr | None = None
    """The [file store](files.md#where-the-bytes-live). Without one, uploads are refused."""
    upload_ttl: Seconds = 86400
    """How long an upload is kept if no question uses it."""
    max_file_bytes: PositiveInt = 100 * MIB
    """The largest file."""
    max_user_bytes: PositiveInt = 2048 * MIB
    """A user's quota for questions, answers and saved state. Their files, 20,000 at most, get as much again."""

    @field_validator("database_url")
    @classmethod
    def _check_database(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None:
            scheme, _, rest = url.get_secret_value().partition("://")
            is_file = scheme == "sqlite" and rest.startswith("/") and rest not in ("/", "/:memory:")
            if not is_file and scheme not in ("postgresql", "postgres"):
                raise ValueError("must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE")
        return url

    @field_validator("files_url")
    @classmethod
    def _check_files(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None and not url.get_secret_value().startswith(("file:/", "s3://")):
            raise ValueError("must be file:///ABSOLUTE/PATH or s3://BUCKET/PREFIX")
        return url
