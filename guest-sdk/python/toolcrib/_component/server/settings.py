"""What `toolcrib build` was told about the server."""

import json
from dataclasses import dataclass, fields

from ..mounts import SERVER_SETTINGS

HOME = "/home"


@dataclass(frozen=True)
class Settings:
    name: str
    # The name in the registry, or None for a local folder.
    package: str | None
    entry: str | None
    arguments: list[str]
    variables: dict[str, str]
    placeholder_prefix: str
    secret_endings: list[str]

    @staticmethod
    def read() -> "Settings":
        with open(SERVER_SETTINGS, "rb") as stream:
            given = json.load(stream)
        return Settings(**{field.name: given[field.name] for field in fields(Settings)})

    def is_secret(self, variable: str) -> bool:
        has_placeholder = self.variables.get(variable, "").startswith(self.placeholder_prefix)
        return has_placeholder or f"_{variable.upper()}".endswith(tuple(self.secret_endings))
