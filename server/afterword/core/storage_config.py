"""The settings that govern the database and files."""

from pydantic import BaseModel, PositiveInt, SecretStr, field_validator

from afterword.core.limits import MIB, Seconds


class StorageConfig(BaseModel):
    database_url: SecretStr | None = None
    database_timeout: Seconds = 5
    keep_answers: Seconds | None = None
    delete_after: Seconds | None = None
    files_url: SecretStr | None = None
    upload_ttl: Seconds = 86400
    max_file_bytes: PositiveInt = 100 * MIB
    max_user_bytes: PositiveInt = 2048 * MIB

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
