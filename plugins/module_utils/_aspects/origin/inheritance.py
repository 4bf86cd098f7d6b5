"""What a plan shows of the settings that a clone takes over from its source: its login and its static addresses."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.changes import Change
from ..._model.guest import Guest
from ..._model.guest_types import family, natural
from ..._model.network_identity import static_ip
from ..._model.values import HIDDEN
from ..config.wish import Config

INHERITED = "inherited"
_LOGIN = ("ciuser", "cipassword", "sshkeys")


def inherited_changes(source: Guest, config: Config) -> Iterator[Change]:
    """Yield a line for each of these that the declaration leaves as the source has it. A password is never shown."""
    for key in sorted(source.config, key=natural):
        text = source.config[key]
        if key == "cipassword":
            if not (config.cipassword or config.setting(key)):
                yield Change(f"{INHERITED}.{key}", None, HIDDEN)
        elif key in _LOGIN:
            if not config.setting(key):
                yield Change(f"{INHERITED}.{key}", None, source.type.field(key).kind.show(text))
        elif family(key) in ("ipconfig", "net"):
            for option, address in _undeclared_parts(source, config, key).items():
                if option in ("ip", "ip6") and static_ip(address):
                    yield Change(f"{INHERITED}.{key}.{option}", None, address)


def _undeclared_parts(source: Guest, config: Config, key: str) -> dict[str, str]:
    setting, parts = config.setting(key), source.parts(key, in_force=True)
    if setting is None:
        return parts
    if setting.patch is None or setting.whole:
        return {}
    return {option: text for option, text in parts.items() if option not in setting.patch}
