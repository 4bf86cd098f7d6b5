"""What a plan holds of a clone's source: the login and addresses that it shows, and digests of the rest."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator

from ...._model.changes import Change
from ...._model.guest import Guest
from ...._model.guest_types import CT, family, natural
from ...._model.network_identity import static_ip
from ...._model.values import HIDDEN
from ...shared.config.spec import Config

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


def source_state(source: Guest, is_predicted: bool) -> dict[str, str]:
    """Return a digest for each part of a source that an approval covers, by its name and the narrowest first.

    Of a source that the run changes first, only those parts are there that will still be comparable afterwards.
    """
    nics = {key: _nic(source, key) for key in source.config if family(key) == "net"}
    parts: dict[str, object] = {"networks": nics}
    if not is_predicted:  # a read-only login does not see env
        parts["settings"] = {key: text for key, text in source.config.items() if key not in ("lock", "env", "digest")}
    # Only the digest of the whole file tells every login of a new password or env. A lock changes that too.
    hidden = "env" if source.type is CT else "password" if "cipassword" in source.config else None
    if hidden and source.digest and not (source.lock or "snaptime" in source.config):
        parts[f"{hidden} or present settings" if is_predicted else hidden] = source.digest
    return {
        name: hashlib.sha256(json.dumps(part, sort_keys=True).encode()).hexdigest()[:16] for name, part in parts.items()
    }


def _nic(source: Guest, key: str) -> dict[str, str]:
    """Return a NIC's sub-options in one spelling, without those that Proxmox generates or has by default."""
    record = source.type.record(key)
    fields = ((name, record.field(name), text) for name, text in source.parts(key, in_force=True).items())
    return {name: each.kind.show(text) for name, each, text in fields if not (each.generated or each.same(text, None))}


def _undeclared_parts(source: Guest, config: Config, key: str) -> dict[str, str]:
    setting, parts = config.setting(key), source.parts(key, in_force=True)
    if setting is None:
        return parts
    if setting.patch is None or setting.whole:
        return {}
    return {option: text for option, text in parts.items() if option not in setting.patch}
