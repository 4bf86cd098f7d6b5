"""Reads the declaration of the cluster's objects, and unites those of several hosts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._model.errors import Refusal, Refusals, listed
from .._model.mappings import known_entries, refuse_yaml_typos
from .._model.values import excerpt, is_blank
from .kind import Declared, Specs
from .kinds import KINDS


def options_under(prefix: str = "") -> list[str]:
    """Return the keys that a declaration takes at its top, or below a prefix such as `mappings.`."""
    below = (kind.key.removeprefix(prefix) for kind in KINDS if kind.key.startswith(prefix))
    return list(dict.fromkeys(key.partition(".")[0] for key in below))


def read_objects(given: object) -> Declared:
    """Return the specs of the kinds that name an object. Sends no request, and raises one Refusal for all mistakes."""
    refuse_yaml_typos(given)
    return {} if is_blank(given) else _read_under("", given)


def _read_under(prefix: str, given: object) -> dict[str, Specs]:
    options, kinds = options_under(prefix), {kind.key: kind for kind in KINDS}
    if not isinstance(given, Mapping):
        raise Refusal(f"takes a mapping with any of {listed(options)}, not {excerpt(given)}.")
    declared: dict[str, Specs] = {}
    with Refusals() as refusals:
        for option, value in known_entries(given, options, "key", refusals).items():
            with refusals.apart(option):
                key = prefix + option
                declared.update({key: kinds[key].read(value)} if key in kinds else _read_under(f"{key}.", value))
    return {key: specs for key, specs in declared.items() if specs}


def merge_objects(by_host: Mapping[str, Declared]) -> Declared:
    """Return all objects that the hosts of a cluster declare. Refuse one that two hosts declare differently."""
    united: dict[str, dict[str, Any]] = {}
    disputes: dict[str, str] = {}
    for kind in KINDS:
        first: dict[str, tuple[str, Any]] = {}
        for host, declared in by_host.items():
            for name, spec in declared.get(kind.key, {}).items():
                other, earlier = first.setdefault(name, (host, spec))
                if spec != earlier and not kind.same(spec, earlier):
                    disputes.setdefault(f"{kind.key}.{name}", f"{other} and {host}")
        if first:
            united[kind.key] = {name: spec for name, (_, spec) in first.items()}
    if disputes:
        advice = "declare it differently. Declare it once, for a group that has both."
        raise Refusal(*(f"{key}: the hosts {hosts} {advice}" for key, hosts in disputes.items()))
    return united
