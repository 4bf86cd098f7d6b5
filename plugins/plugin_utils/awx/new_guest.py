"""Turns the answers to the survey of new_guest into the variables of a host."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

from ...module_utils._model.errors import Refusal, listed
from ...module_utils._model.values import is_blank

PREFIX = "new_guest_"


def read_answers(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Return the answers that are not blank, by their names without the prefix."""
    given = {name.removeprefix(PREFIX): value for name, value in variables.items() if not is_blank(value)}
    return {name: value.strip() if isinstance(value, str) else value for name, value in given.items()}


def host_name(answers: Mapping[str, Any], taken: Collection[str]) -> str:
    """Return the new host's name. Refuse one that is `taken` by a host or group of the inventory."""
    name = str(answers.get("name", ""))
    if not re.fullmatch(r"[a-zA-Z0-9.-]+", name) or "template" not in answers:
        raise Refusal("Give new_guest_name (letters, digits, hyphens and dots) and new_guest_template.")
    if name.lower() in (each.lower() for each in (*taken, "localhost")):
        raise Refusal(f"The inventory already has {name}. Choose another name, or run the playbook apply for it.")
    return name


def declaration(answers: Mapping[str, Any]) -> dict[str, Any]:
    """Return the host's variables. What has no answer is left out, and so stays as the template has it."""

    def given(**questions: str) -> dict[str, Any]:
        return {key: answers[question] for key, question in questions.items() if question in answers}

    kind = answers.get("type", "vm")
    nic, address = given(bridge="bridge", tag="vlan"), given(ip="ip", gw="gateway")
    network = {"net0": nic, "ipconfig0": address} if kind == "vm" else {"net0": {**nic, **address}}
    disk = answers.get("disk", "scsi0" if kind == "vm" else "rootfs")
    return {
        **{name: str(value) for name, value in given(guest_vmid="vmid", guest_pool="pool").items()},
        "guest_type": kind,
        "guest_clone": {**given(source="template", node="node", storage="storage"), "full": True},
        "guest_disks": {disk: given(size="disk_size")} if "disk_size" in answers else {},
        "guest_config": {
            **given(cores="cores", memory="memory", sshkeys="ssh_keys"),
            **{key: value for key, value in network.items() if value},
        },
        "guest_state": answers.get("state", "started"),
    }


def refuse_overruled(answers: Mapping[str, Any], variables: Mapping[str, Any]) -> None:
    """Raise a Refusal if the added host's `variables` are not the ones that the answers gave it."""
    overruled = [name for name, value in declaration(answers).items() if variables.get(name) != value]
    if not is_blank(variables.get("guest_owner")):  # no host declares the guest, so its owner would prune it
        overruled.append("guest_owner")
    if overruled:
        raise Refusal(
            f"Other variables would overrule the answers, so nothing was created. Remove {listed(overruled)} "
            f"from the extra vars, or from what is left of host_vars/{answers['name']}."
        )


def refuse_existing(answers: Mapping[str, Any], planned: Mapping[str, Any]) -> None:
    """Raise a Refusal if the plan has found the guest, unless the answers ask to update it."""
    if not planned["work"]["make"] and answers.get("existing") != "update":
        raise Refusal(
            f"{answers['name']} exists already (vmid {planned['guest']['vmid']}) and was left alone. Choose another "
            f"name. To finish a guest that an earlier run began, set {PREFIX}existing to update."
        )
