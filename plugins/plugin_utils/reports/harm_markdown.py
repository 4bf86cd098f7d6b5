"""Writes a plan's harm as Markdown, in ever shorter forms until it fits. No guest or kind of damage is left out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ...module_utils._model.harm import Harm
from ...module_utils._model.sizes import show_size
from .markdown import fenced, name_lines, size
from .names import as_ranges, grouped
from .plan import Entry, HarmKind, counted, harm_line, kind_of

Wording = Callable[[Entry], list[str]]
Naming = Callable[[Sequence[Entry]], list[str]]


def harm_within(entries_by_title: Mapping[str, Sequence[Entry]], room: int) -> str | None:
    """Return the entries' harm in the fullest form that fits into `room` bytes, or None if none does."""
    for naming, about_names in _NAMINGS:
        for wording, about_lines in _WORDINGS:
            parts = [_part(title, entries, naming, wording) for title, entries in entries_by_title.items() if entries]
            legend = " ".join(filter(None, [about_names, about_lines]))
            text = "".join(parts) + (f"{legend} The job's output has it in full.\n\n" if legend else "")
            if size(text) <= room:
                return text
    return None


def _part(title: str, entries: Sequence[Entry], naming: Naming, wording: Wording) -> str:
    """Return one titled block of harm, in which guests with the same lines are listed together."""
    by_host = {entry.host: entry for entry in entries}
    groups = grouped({entry.host: wording(entry) for entry in entries})
    blocks = ([*name_lines(naming([by_host[host] for host in hosts])), *lines] for lines, hosts in groups.items())
    return f"### {title} ({len(entries)})\n\n{fenced(line for block in blocks for line in block)}"


def _sign(harm: Harm) -> str:
    return "-" if kind_of(harm) is HarmKind.DATA else "!"


def _in_full(entry: Entry) -> list[str]:
    return [f"{_sign(harm)} {line}" for harm, line in zip(entry.harms, entry.harm_lines)]


def _without_vmid(entry: Entry) -> list[str]:
    """Return the harm with VMID in place of the vmid in volume names, so that similar guests share their lines."""
    vmid = entry.guest.get("vmid")
    return [line.replace(f"-{vmid}-", "-VMID-").replace(f":{vmid}/", ":VMID/") for line in _in_full(entry)]


def _by_slot(entry: Entry) -> list[str]:
    """Return the harm with each volume given only by its slot and size."""

    def of_volume(harm: Harm) -> str:
        volume = f"{harm.slot} ({show_size(harm.size)})" if harm.size else harm.slot
        return f"{_sign(harm)} {harm_line(replace(harm, subject=volume, slot=''))}"

    return [of_volume(harm) if harm.slot else line for harm, line in zip(entry.harms, _in_full(entry))]


def _by_damage(entry: Entry) -> list[str]:
    """Return one line for each kind of damage, with how often it occurs."""

    def unnamed(harm: Harm) -> str:
        return f"{_sign(harm)} {harm_line(replace(harm, subject=harm.subject and '...', slot=''))}"

    if entry.objects is not None:  # no vmid would tell which of the cluster's objects is meant
        return _in_full(entry)
    damages = Counter(map(unnamed, entry.harms))
    return [line if count == 1 else f"{line} ({counted(count, 'time')})" for line, count in sorted(damages.items())]


def _hosts(entries: Sequence[Entry]) -> list[str]:
    return [entry.host for entry in entries]


def _host_ranges(entries: Sequence[Entry]) -> list[str]:
    return as_ranges(_hosts(entries))


def _vmid_ranges(entries: Sequence[Entry]) -> list[str]:
    known = [entry.guest for entry in entries if entry.guest.get("vmid")]
    others = [entry for entry in entries if not entry.guest.get("vmid")]
    return [*as_ranges([f"{guest['node']}/{guest['vmid']}" for guest in known]), *_host_ranges(others)]


_NAMINGS: list[tuple[Naming, str]] = [
    (_hosts, ""),
    (_host_ranges, "Numbered hosts are given as ranges, with both ends included."),
    (_vmid_ranges, "Guests are given by node and vmid, in ranges with both ends included."),
]
_WORDINGS: list[tuple[Wording, str]] = [
    (_in_full, ""),
    (_without_vmid, "VMID stands for each guest's own."),
    (_by_slot, "Volumes are given by slot and size."),
    (_by_damage, "Each guest's harm is counted by its kind."),
]
