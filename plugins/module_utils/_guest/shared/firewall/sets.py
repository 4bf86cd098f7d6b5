"""A firewall's IP sets and aliases: what they will hold, and the writes that get them there."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Sequence

from .addresses import ALIAS, IPSET, Reference, network
from .lists import AliasWrites, EntryWrites, WriteAlias, WriteEntry
from .operations import CreateSet, DeleteSet, DescribeSet, RenameSet
from .parts import ALIASES, Parts, set_part
from .spec import Contents, Entry, member

_UNFINISHED = "unfinished-"  # before the name of a set that must not be seen half filled


def _with_kept_comment(wanted: Entry, found: Entry | None) -> Entry:
    """Return a declared alias or entry, with its present comment unless it names one."""
    return {key: text for key, text in {"comment": (found or {}).get("comment", ""), **wanted}.items() if text}


class Sets:
    """A firewall's IP sets and aliases, as they are and as they are declared."""

    def __init__(self, parts: Parts, spec: Contents) -> None:
        self._parts, self._spec = parts, spec
        self._dependencies: dict[
            Reference, tuple[object, set[Reference]]
        ] = {}  # with the entries that it was found for

    def changing(self) -> list[Reference]:
        """Return the sets and aliases to create or change. Aliases come first, as a set may hold them."""
        aliases = [name for name, alias in self._spec.aliases.items() if alias and self._alias_due(name, alias)]
        sets = [name for name, entries in self._spec.ipsets.items() if entries is not None and self._set_due(name)]
        return [
            *(Reference(ALIAS, name) for name in sorted(aliases)),
            *(Reference(IPSET, name) for name in sorted(sets)),
        ]

    def leaving(self) -> list[Reference]:
        """Return the sets and aliases that exist and are declared absent, the sets first."""
        sets = [Reference(IPSET, name) for name, entries in sorted(self._spec.ipsets.items()) if entries is None]
        aliases = [Reference(ALIAS, name) for name, alias in sorted(self._spec.aliases.items()) if alias is None]
        return [own for own in (*sets, *aliases) if self._parts.has(own)]

    def final_alias(self, name: str) -> Entry | None:
        """Return an alias as it will be, or None if it will not exist."""
        return self._spec.aliases[name] if name in self._spec.aliases else self._parts.aliases.get(name)

    def final_set(self, name: str) -> Sequence[Entry] | None:
        """Return the entries that a set will have, or None if it will not exist."""
        return self._spec.ipsets[name] if name in self._spec.ipsets else self._parts.ipset(name)

    def final_members(self, name: str) -> Sequence[Entry] | None:
        """Return all that a set will match, or None if that is not known."""
        return self.final_set(name) if self._parts.shows_all_of(name) else None

    def will_have(self, own: Reference) -> bool:
        """Return whether that set or alias will exist."""
        return (self.final_alias(own.name) if own.kind == ALIAS else self.final_set(own.name)) is not None

    def final_network(self, cidr: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network | None:
        """Return the network that an address or alias will stand for, or None for another firewall's alias."""
        own = self._parts.own(cidr)
        alias = self.final_alias(own.name) if own else None
        return network(alias["cidr"] if alias else cidr)

    def dependencies(self, text: str | None) -> set[Reference]:
        """Return the sets and aliases on which a rule's source or destination depends, now or in the end."""
        own = self._parts.own(text)
        if own is None or own.kind == ALIAS:
            return {own} if own else set()
        found = self._parts.ipset(own.name)
        if (
            own not in self._dependencies or self._dependencies[own][0] is not found
        ):  # many rules may name one large set
            entries = [*(found or ()), *(self.final_set(own.name) or ())]
            self._dependencies[own] = found, {own}.union(*(self.dependencies(entry["cidr"]) for entry in entries))
        return self._dependencies[own][1]

    def write(self, which: Sequence[Reference], in_use: bool) -> None:
        """Plan these sets and aliases. All additions come first, so an address that moves is always in some set."""
        self._write_aliases(own.name for own in which if own.kind == ALIAS)
        filled = []
        for own in (own for own in which if own.kind == IPSET):
            if self._parts.has(own):
                self._add_entries(own.name, self.final_set(own.name) or ())
                filled.append(own.name)
            else:
                self._create(own.name, in_use or own.name.startswith("ipfilter-net"))
        for name in filled:
            self._delete_entries(name, self.final_set(name) or ())

    def remove(self) -> None:
        """Plan to delete the sets and aliases that are declared absent."""
        leaving = self.leaving()
        for own in (own for own in leaving if own.kind == IPSET):
            self._parts.draft.add(DeleteSet("", own.name))
        self._write_aliases(own.name for own in leaving if own.kind == ALIAS)

    def describe(self) -> None:
        """Plan the sets' own comments, which no packet depends on."""
        for name, comment in sorted(self._spec.set_comments.items()):
            if self._parts.set_comments.get(name, "") != comment:
                self._parts.draft.add(DescribeSet("", name, comment))

    def _write_aliases(self, names: Iterable[str]) -> None:
        triples = [(name, self._spec.aliases[name], self._parts.aliases.get(name)) for name in names]
        writes = tuple(WriteAlias("", name, new and _with_kept_comment(new, old), old) for name, new, old in triples)
        if writes:
            self._parts.draft.add(AliasWrites(writes, self._parts.digest(ALIASES)))

    def _alias_due(self, name: str, wanted: Entry) -> bool:
        found = self._parts.aliases.get(name)
        if found is None or _with_kept_comment(wanted, found).get("comment") != found.get("comment"):
            return True
        return ipaddress.ip_interface(wanted["cidr"]) != ipaddress.ip_interface(found["cidr"])

    def _set_due(self, name: str) -> bool:
        wanted = self.final_set(name) or ()
        return self._parts.ipset(name) is None or bool(
            self._entries_to_write(name, wanted) or self._entries_to_delete(name, wanted)
        )

    def _create(self, name: str, acts_at_once: bool) -> None:
        """Plan a new set. One that acts as soon as it exists is filled under another name, and then renamed."""
        parts, wanted = self._parts, self.final_set(name) or ()
        temporary = (_UNFINISHED + name)[:64]
        staged = acts_at_once and (parts.ipset(temporary) is not None or bool(wanted and parts.is_enabled))
        filled = temporary if staged else name
        if parts.ipset(filled) is None:
            parts.draft.add(CreateSet("", filled))
        self._add_entries(filled, wanted)
        self._delete_entries(filled, wanted)
        if staged:
            parts.draft.add(RenameSet("", temporary, name))

    def _entries_to_write(self, name: str, wanted: Sequence[Entry]) -> list[WriteEntry]:
        found = {member(entry["cidr"]): entry for entry in self._parts.ipset(name) or ()}
        pairs = [(entry, found.get(member(entry["cidr"]))) for entry in wanted]
        written = [({**_with_kept_comment(new, old), "cidr": (old or new)["cidr"]}, old) for new, old in pairs]
        return [WriteEntry("", name, new, old) for new, old in written if new != old]

    def _entries_to_delete(self, name: str, wanted: Sequence[Entry]) -> list[WriteEntry]:
        kept = {member(entry["cidr"]) for entry in wanted}
        found = self._parts.ipset(name) or ()
        return [WriteEntry("", name, None, entry) for entry in found if member(entry["cidr"]) not in kept]

    # The narrowest entry that holds an address decides, so a set is changed like a list of rules in that order.
    def _add_entries(self, name: str, wanted: Sequence[Entry]) -> None:
        self._write_entries(name, sorted(self._entries_to_write(name, wanted), key=self._breadth))

    def _delete_entries(self, name: str, wanted: Sequence[Entry]) -> None:
        self._write_entries(name, sorted(self._entries_to_delete(name, wanted), key=self._breadth, reverse=True))

    def _write_entries(self, name: str, writes: Sequence[WriteEntry]) -> None:
        if writes:
            self._parts.draft.add(EntryWrites(tuple(writes), self._parts.digest(set_part(name))))

    def _breadth(self, write: WriteEntry) -> tuple[int, str]:
        """Return a key that sorts the writes to a set from the narrowest network to the widest."""
        own = self._parts.own(write.cidr)
        alias = self._parts.aliases.get(own.name) if own else None
        net = network(alias["cidr"] if alias else write.cidr)
        return net.num_addresses if net else 1, write.cidr
