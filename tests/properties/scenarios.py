"""Generates guests, and declarations for them in two spellings."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from hypothesis import strategies as st

from tests.properties import vocabulary as words


@dataclass
class Scenario:
    release: str
    kind: str
    made_with: dict  # parameters of the call that creates the guest, or the template
    cloned: dict | None
    running: bool
    edits: list  # writes by hand before the run, which may stay pending
    crashed: bool  # stopped without its pending entries being applied
    case_sensitive_tags: bool
    declaration: dict
    respelled: dict


class Spellings(tuple):
    """Any one of these."""


def bus(slot):
    return slot.rstrip("0123456789")


@cache
def _index(count):
    return st.sampled_from(range(count))


def _chance(draw, one_in):
    return _pick(draw, range(one_in)) == 1


def _pick(draw, choices):
    choices = list(choices)
    return choices[draw(_index(len(choices)))]


def _some(draw, choices, most):
    left = list(choices)
    count = min(_pick(draw, range(most, -1, -1)), len(left))
    return [left.pop(_pick(draw, range(len(left)))) for _ in range(count)]


def _sub_options(draw, table, required=None):
    return {name: _pick(draw, table[name]) for name in [*_some(draw, table, 3), *([required] if required else [])]}


def _joined(head, parts):
    return ",".join([*head, *(f"{name}={spellings[0]}" for name, spellings in parts.items())])


def _as_proxmox_takes_it(draw, kind, key):
    table = words.SETTINGS[kind][key]
    if not isinstance(table, dict):
        return _pick(draw, table)[0]
    parts = _sub_options(draw, table, words.REQUIRED[kind].get(key) or next(iter(table)))
    return _joined([f"name={key.replace('net', 'eth')}"] if kind == "ct" and bus(key) == "net" else [], parts)


def _new_disk(draw, slot, storages=words.STORAGES):
    storage = _pick(draw, storages)
    head = [f"{storage}:{_pick(draw, words.DISK_SIZES[:4]) / 1024}"]
    if storage in words.FILE_STORAGES and bus(slot) not in ("mp", "rootfs") and _chance(draw, 2):
        head.append("format=qcow2")
    return _joined(head, _sub_options(draw, words.DISK_OPTIONS[bus(slot)], "mp" if bus(slot) == "mp" else None))


def _guest(draw, kind, clonable):
    keys = _some(draw, words.SETTINGS[kind], 8)
    params = {key: _as_proxmox_takes_it(draw, kind, key) for key in [*keys, "net0"]}
    holds = {}
    storages = [name for name in words.STORAGES if not (name in words.NO_CT_TEMPLATES and clonable and kind == "ct")]
    for slot in _some(draw, words.SLOTS[kind], 4):
        held = _pick(draw, ["disk"] * 4 + ["path", "cdrom", "cloudinit", "cloudinit", "borrow"])
        if held == "path" and not clonable:
            params[slot] = words.HOST_PATHS[kind][0] + (",mp=/share" if kind == "ct" else "")
        elif held == "borrow" and not clonable and held not in holds.values():
            params[slot] = _pick(draw, words.BORROWED[kind]) + (",mp=/lent" if kind == "ct" else "")
        elif held == "cdrom" and bus(slot) in ("ide", "sata", "scsi"):
            params[slot] = f"{_pick(draw, ['none', words.ISO])},media=cdrom"
        elif held == "cloudinit" and bus(slot) in ("ide", "sata", "scsi") and held not in holds.values():
            params[slot] = f"{_pick(draw, words.STORAGES)}:cloudinit"
        else:
            held, params[slot] = "disk", _new_disk(draw, slot, storages)
        holds[slot] = held
    if kind == "ct":
        holds["rootfs"], params["rootfs"] = "disk", _new_disk(draw, "rootfs", storages)
        params["unprivileged"] = draw(st.integers(0, 1))
    elif _chance(draw, 2):
        legacy = [{"boot": "cdn", "bootdisk": slot} for slot, held in holds.items() if held == "disk"][:1]
        order = ";".join(_some(draw, [*holds, "net0"], 3) or ["net0"])
        params.update(_pick(draw, [{"boot": f"order={order}"}] * 2 + legacy))
    if kind == "vm" and _chance(draw, 4):
        params.update({"efidisk0": "local-lvm:1,efitype=4m", "tpmstate0": "local-lvm:1,version=v2.0"})
    if _chance(draw, 12):
        params["protection"] = 1
    return params, holds


def _edit(draw, kind, params, holds):
    slot = _pick(draw, words.SLOTS[kind])
    key = _pick(draw, [*(key for key in params if key in words.SETTINGS[kind]), _pick(draw, words.SETTINGS[kind])])
    edits = [{key: _as_proxmox_takes_it(draw, kind, key)}, {"delete": key}]
    if slot not in holds:
        edits.append({slot: _new_disk(draw, slot)})
    else:
        edits.append({"delete": slot, **({"force": 1} if kind == "vm" and _chance(draw, 2) else {})})
        edits.append({slot: _new_disk(draw, slot)})
        edits.append({slot: "$held," + ("ro=1,mp=/other" if kind == "ct" else "aio=threads")})
    if kind == "vm":
        edits.append({"boot": "order=" + ";".join(_some(draw, [*holds, "net0"], 2) or ["net0"])})
    return _pick(draw, edits)


def _patch(draw, table, required=None):
    parts = _sub_options(draw, table, required)
    return {
        name: "absent"
        if name not in (required, "macaddr", "hwaddr", "mp") and _chance(draw, 6)
        else Spellings(spellings)
        for name, spellings in parts.items()
    }


def _config(draw, kind, params, slots):
    config = {}
    for key in [
        *_some(draw, words.SETTINGS[kind], 4),
        *_some(draw, [k for k in params if k in words.SETTINGS[kind]], 2),
    ]:
        table = words.SETTINGS[kind][key]
        if _chance(draw, 7):
            config[key] = "absent"
        elif not isinstance(table, dict):
            config[key] = Spellings(_pick(draw, table))
        elif _chance(draw, 4):
            config[key] = _as_proxmox_takes_it(draw, kind, key)
        else:
            config[key] = _patch(draw, table, words.REQUIRED[kind].get(key) if key in ("usb0", "dev0") else None)
    if kind == "vm" and _chance(draw, 3):
        order = _some(draw, [*slots, "net0"], 3) or ["net0"]
        config["boot"] = Spellings((order, "order=" + ";".join(order), {"order": order}))
    if "protection" in params or _chance(draw, 15):
        config["protection"] = Spellings(_pick(draw, [words.OFF, words.OFF, words.ON]))
    return config


def _size(draw, choices):
    size = _pick(draw, choices)
    return Spellings((f"{size}M", size / 1024, f"{size / 1024} GB", f"{size * 1024}KiB"))


def _place(draw, kind):
    storage = _pick(draw, words.STORAGES)
    formats = ["raw", "qcow2"] if storage in words.FILE_STORAGES else ["raw"]
    return {"storage": storage, **({"format": _pick(draw, formats)} if kind == "vm" and _chance(draw, 3) else {})}


def _entry(draw, kind, slot, holds, exists):
    held = holds.get(slot)
    if slot != "rootfs" and _chance(draw, 5):
        return {"state": _pick(draw, ["absent", "detached"])}
    options = _patch(draw, words.DISK_OPTIONS[bus(slot)], "mp" if bus(slot) == "mp" and not held else None)
    way = held or _pick(draw, ["new", "new", "new", "import", "cdrom", "path", "volume", "borrow"])
    others = [other for other in holds if holds[other] == "disk" and other != "rootfs"]
    if way == "cdrom" and bus(slot) in ("ide", "sata", "scsi"):
        return {"iso": _pick(draw, ["none", words.ISO])}
    if way == "path":
        return {"path": _pick(draw, words.HOST_PATHS[kind]), **options}
    if way == "borrow":  # a slot that holds one is also asked to grow or move it
        return {**_pick(draw, [{"borrow": each} for each in words.BORROWED[kind]] + [{}, {"size": 2}]), **options}
    if way == "new" and kind == "ct" and _chance(draw, 5):
        return {"size": Spellings((0, "0G")), **_place(draw, kind), **options}
    if way == "volume" and others and exists:
        size = {"size": _size(draw, words.DISK_SIZES[3:])} if _chance(draw, 3) else {}
        return {"volume": f"${_pick(draw, others)}", **size, **options}
    if way == "import" and kind == "vm":
        return {"import_from": "local:import/cloud.qcow2", **_place(draw, kind), "size": _size(draw, [2252, 4096])}
    if way == "disk":
        size = {"size": _size(draw, words.DISK_SIZES[1:])} if _chance(draw, 2) else {}
        return {**size, **(_place(draw, kind) if _chance(draw, 3) else {}), **options}
    return {"size": _size(draw, words.DISK_SIZES), **_place(draw, kind), **options}


def _disks(draw, kind, holds, exists):
    slots = [slot for slot in (*words.SLOTS[kind], *holds) if holds.get(slot) != "cloudinit"]
    disks = {slot: _entry(draw, kind, slot, holds, exists) for slot in _some(draw, slots, 3)}
    if kind == "vm" and _chance(draw, 3):
        placed = [{"storage": _pick(draw, words.STORAGES)}, {"slot": _pick(draw, ["ide0", "ide2", "scsi3"])}]
        disks["cloudinit"] = _pick(draw, [{}, {"state": "absent"}, *placed, {**placed[0], **placed[1]}])
    if kind == "vm" and _chance(draw, 8):
        slot, option = _pick(draw, [("efidisk0", {"efitype": "4m"}), ("tpmstate0", {"version": "v2.0"})])
        disks[slot] = _pick(draw, [{"storage": _pick(draw, words.STORAGES), **option}, {"state": "absent"}])
    return disks


def _spelled(draw, value, reverse):
    if isinstance(value, Spellings):
        return _pick(draw, value)
    if not isinstance(value, dict):
        return value
    return {key: _spelled(draw, value[key], reverse) for key in (reversed(value) if reverse else value)}


@st.composite
def scenarios(draw):
    kind = _pick(draw, ["vm", "vm", "ct"])
    cloned = _pick(draw, [{}, {"full": True}, {"storage": "shared"}, {"storage": "tank"}]) if _chance(draw, 4) else None
    params, holds = _guest(draw, kind, clonable=cloned is not None)
    running = cloned is None and draw(st.booleans())
    edits = [_edit(draw, kind, params, holds) for _ in range(draw(st.integers(0, 3)) if cloned is None else 0)]
    disks = _disks(draw, kind, holds, exists=cloned is None)
    kept = [slot for slot in {**holds, **disks} if slot in words.SLOTS[kind] and "state" not in disks.get(slot, ())]
    declaration = {"config": _config(draw, kind, params, kept), "disks": disks}
    extras = {
        "exclusive": True,
        "restart": "if_pending",
        "state": _pick(draw, ["started", "stopped"]),
        **({"cipassword": _pick(draw, ["hunter22", "s3cret pass"])} if kind == "vm" else {}),
    }
    declaration.update({name: value for name, value in extras.items() if _chance(draw, 5)})
    respelled = _spelled(draw, declaration, reverse=True)
    if "slot" not in disks.get("cloudinit", ()):
        respelled["disks"] = [{"slot": slot, **entry} for slot, entry in respelled["disks"].items()]
    return Scenario(
        release=_pick(draw, ["9.2", "8.4"]),
        kind=kind,
        made_with=params,
        cloned=cloned,
        running=running,
        edits=edits,
        crashed=running and _chance(draw, 4),
        case_sensitive_tags=_chance(draw, 5),
        declaration=_spelled(draw, declaration, reverse=False),
        respelled=respelled,
    )
