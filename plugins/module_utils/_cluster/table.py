"""A kind of object that Proxmox keeps in one list, described by a table of its keys."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote

from .._api.errors import ApiError, Forbidden
from .._api.tasks import Request
from .._guest.cluster import Cluster
from .._guest.shared.cluster_checks import require_release
from .._model.changes import Change
from .._model.errors import Refusal, Refusals, about, some, warn_about_input
from .._model.harm import Harm
from .._model.mappings import known_entries
from .._model.records import UNKNOWN, Field
from .._model.values import ABSENT, CONFIG_ID, Kind, excerpt, is_blank, truth
from .draft import WITH_GUESTS, ClusterDraft, Objects
from .kind import ObjectKind, Specs
from .values import Composite, as_parameter, listed_text, read_value, value_after
from .writes import Create, CreateWithMembers, Delete, Update

Values = Mapping[str, str]  # of one object, with the keys that cannot be declared, such as its digest
PRESENT = "present"


class Access(NamedTuple):
    """A path and some privileges on it, any one of which is enough. A `{}` in the path stands for the object's name."""

    path: str
    privileges: tuple[str, ...]


AUDIT = Access("/", ("Sys.Audit",))


@dataclass(frozen=True, eq=False)
class Table(ObjectKind):
    """A kind of object in one list. A simple kind is an instance; others override "What a kind may add" below."""

    key: str
    noun: str
    path: str  # of its list, to which a new one is posted
    id_key: str
    fields: Mapping[str, Field]
    to_see: Access
    to_write: Access
    names: Kind = CONFIG_ID
    repeated: Sequence[str] = ()  # the keys that each update must carry
    members: Mapping[str, str] = field(default_factory=dict)  # the keys that guests write, each with their variable

    def read(self, given: object) -> dict[str, Any]:
        entries = given
        if isinstance(given, list) and all(isinstance(name, str) for name in given):
            entries = dict.fromkeys(given)
        if not isinstance(entries, Mapping):
            raise Refusal(f"takes a mapping from the name of a {self.noun} to its settings or to absent.")
        specs: dict[str, Any] = {}
        with Refusals() as refusals:
            for name, settings in entries.items():
                with refusals.apart(str(name)):
                    specs[self.names.read(name)] = self.read_one(settings)
        return specs

    def same(self, one: Any, other: Any) -> bool:
        if one is None or other is None or one.keys() != other.keys():
            return bool(one == other)
        differing = [(self.fields[key], one[key], other[key]) for key in one if one[key] != other[key]]
        return all(not isinstance(row.kind, Composite) and row.same(mine, theirs) for row, mine, theirs in differing)

    def listed(self, cluster: Cluster) -> dict[str, Values]:
        """Return the objects that this login sees, by name. Raises Refusal if Proxmox does not list them."""
        rows = cluster.listing(self.path)
        if rows is None:
            raise self._cannot_list(cluster)
        return {str(row[self.id_key]): {key: listed_text(value) for key, value in row.items()} for row in rows}

    def objects(self, draft: ClusterDraft) -> Mapping[str, Values]:
        """Return the objects as the draft's operations leave them."""
        found: Mapping[str, Values] = draft.related(self.path, lambda _: self.listed(draft.cluster))
        return found

    def may_see(self, cluster: Cluster, name: str) -> bool:
        """Return whether the list would show an object of that name. Many silently omit what a login may not see."""
        path, privileges = self.to_see
        return any(cluster.has_privilege(path.format(name), privilege) for privilege in privileges)

    def _cannot_list(self, cluster: Cluster) -> Refusal:
        """Return the refusal for a list that could not be read. Ask again, as a shared listing keeps no error."""
        try:
            cluster.client.get(self.path)
        except Forbidden:
            return self._cannot_see(f"cannot read the {self.noun}s", "")
        except ApiError as error:
            return Refusal(f"could not read the {self.noun}s. Proxmox said: {str(error).rstrip('.')}.")
        return Refusal(f"could not read the {self.noun}s. Run again.")

    def _cannot_see(self, complaint: str, name: str) -> Refusal:
        path = self.to_see.path.format(name).rstrip("/") or "/"
        return Refusal(f"this login {complaint}. Grant it {self.to_see.privileges[0]} on {path}.")

    def plan(self, draft: ClusterDraft, specs: Specs) -> None:
        """Plan to create or update each declared object. Refuse one that the login cannot see."""
        with about(self.key):
            self.objects(draft)
        for name, spec in sorted(specs.items()):
            key = f"{self.key}.{name}"
            with draft.apart(key):
                found = self.objects(draft).get(name)
                # A deletion can take the login's privileges on the object with it.
                may_be_hidden = found is None and "{}" in self.to_see.path and key not in draft.seen
                if may_be_hidden and not self.may_see(draft.cluster, name):
                    raise self._cannot_see("cannot see whether it exists", name)
                if spec is not None:
                    self._plan_one(draft, name, spec, found)

    def _plan_one(self, draft: ClusterDraft, name: str, spec: Mapping[str, Any], found: Values | None) -> None:
        """Plan one object's creation or update, or leave it pending if it has no members yet."""
        before, key = found or {}, f"{self.key}.{name}"
        values = self._patched(before, spec)
        self.adjust(draft, name, spec, values)
        edits = {each: values.get(each) for each in self.fields if values.get(each) != before.get(each)}
        if found is None or edits:
            self._require_possible(draft, name, found, edits, values)
            self.check(draft, name, edits, values)
        if self.takes_members(values):
            draft.awaiting[key] = Create(self, name, values).request(draft.objects)
        if found is not None:
            if edits:
                self.add_update(draft, Update(self, name, edits, values))
        elif not self.takes_members(values):
            draft.add(Create(self, name, values))
        elif key in draft.guests.joining:
            draft.add(CreateWithMembers(self, name, values), WITH_GUESTS)
        else:
            draft.leave_pending(
                key,
                f"Proxmox keeps no {self.noun} without members. The playbook apply creates it with the first guest "
                f"that names it in {next(iter(self.members.values()))}.",
            )

    def _patched(self, found: Values, spec: Mapping[str, Any]) -> dict[str, str]:
        values: dict[str, str | None] = dict(found)
        for key, wanted in spec.items():
            with about(key):
                values[key] = value_after(self.fields[key], wanted, found.get(key))
        return {key: text for key, text in values.items() if text}

    def _require_possible(
        self, draft: ClusterDraft, name: str, found: Values | None, edits: Mapping[str, str | None], values: Values
    ) -> None:
        """Refuse a missing required key, an edit of a fixed key, and a key that the release lacks."""
        with Refusals() as refusals:
            for key, row in self.fields.items():
                with refusals.apart():
                    if found is None and row.required and row.default is None and key not in values:
                        raise Refusal(f"a new {self.noun} needs {key}: {row.kind.description}.")
                    if found and row.fixed and key in edits:
                        raise Refusal(f"{key} is {found.get(key)}, and Proxmox cannot change it. Use another name.")
                    if edits.get(key):
                        require_release(draft.cluster, key, row)
        draft.root_only += [f"{key} of {self.named(name)}" for key in edits if self.fields[key].root_only]

    def plan_after_guests(self, draft: ClusterDraft, specs: Specs) -> None:
        """Plan to delete the objects that are declared absent. Refuse one that is still in use."""
        found = draft.objects.related.get(self.path, {})
        for name in sorted((name for name, spec in specs.items() if spec is None and name in found), reverse=True):
            key = f"{self.key}.{name}"
            with draft.apart(key):
                if key in draft.guests.joining:
                    raise Refusal("is declared absent, and a guest declares itself a member. Keep one of the two.")
                if users := list(self.users(draft, name)):
                    raise Refusal(f"cannot be deleted while it is used by {some(users)}. {self.advice_if_used}")
                draft.add(Delete(self, name))

    def changes(self, before: Objects, after: Objects) -> Iterator[Change]:
        old, new = before.related.get(self.path), after.related.get(self.path)
        if old is None or new is None or old is new:
            return
        for name in sorted(name for name in {*old, *new} if old.get(name) is not new.get(name)):
            key = f"{self.key}.{name}"
            if name not in old or name not in new:
                yield Change(key, PRESENT if name in old else None, PRESENT if name in new else None)
            for each in (*self.fields, *self.members) if name in new else ():
                row, texts = self.fields.get(each, UNKNOWN), (old.get(name, {}).get(each), new[name].get(each))
                if not row.same(*texts):
                    was, will_be = (row.kind.show(text) if text else None for text in texts)
                    yield Change(f"{key}.{each}", was, will_be)

    def listings(self, before: Objects, after: Objects) -> Mapping[str, Any]:
        new = after.related.get(self.path)
        if new is None or new is before.related.get(self.path):
            return {}
        return {self.path: self.rows(new)}

    def rows(self, objects: Mapping[str, Values]) -> list[dict[str, Any]]:
        """Return objects as their list would have them."""
        return [{**self.parameters(values), self.id_key: name} for name, values in sorted(objects.items())]

    def export(self, cluster: Cluster) -> dict[str, Any]:
        """Return the objects as a declaration, and warn if the login may not see them all."""
        found = self.listed(cluster)
        parent, is_per_object, _ = self.to_see.path.partition("/{}")
        if is_per_object and not any(cluster.has_privilege(parent, each) for each in self.to_see.privileges):
            warn_about_input(f"{self.key} may be incomplete: {self._cannot_see(f'cannot see every {self.noun}', '')}")
        return {name: self._exported(name, values) for name, values in sorted(found.items())}

    def _exported(self, name: str, values: Values) -> dict[str, Any]:
        settings = {}
        for key, row in self.fields.items():
            if row.meaning(values.get(key)) is not None:
                plain = row.kind.plain(values[key])
                if _can_be_declared(row, plain, values[key]):
                    settings[key] = plain
                else:
                    warn_about_input(
                        f"{self.key}.{name}: {key} is left out, as {excerpt(values[key])} cannot be declared."
                    )
        return settings

    def privileges(self, cluster: Cluster, specs: Specs) -> Iterator[tuple[str, str]]:
        """Yield the privileges to see and write each object. One that is absent already needs no write."""
        for name, spec in specs.items():
            if not self.may_see(cluster, name):
                yield self.to_see.path.format(name), self.to_see.privileges[0]
            elif spec is None and name not in self.listed(cluster):
                continue
            yield self.to_write.path.format(name), self.to_write.privileges[0]
            yield from self.more_privileges(cluster, name, spec)

    def named(self, name: str) -> str:
        """Return how a sentence names an object."""
        return f"the {self.noun} {name}"

    def parameters(self, values: Values) -> dict[str, Any]:
        """Return values as a request takes them."""
        return {key: as_parameter(self.fields.get(key, UNKNOWN), text) for key, text in values.items()}

    # What a kind may add

    @property
    def advice_if_used(self) -> str:
        """Return the advice for an object that cannot be deleted, as it has users."""
        return "Take them out first, or keep it."

    def read_one(self, given: object) -> dict[str, Any] | None:
        """Return an object's declared values, or None if it is to be absent. A bare name only has to exist."""
        word = str(given).strip().lower()
        if word == ABSENT:
            return None
        if is_blank(given) or word == PRESENT or truth(given):
            return {}
        if not isinstance(given, Mapping):
            raise Refusal(f"takes a mapping of settings, or absent, not {excerpt(given)}.")
        if written := [key for key in self.members if key in given]:
            raise Refusal(f"{written[0]}: members stay with the guests. Name it in their {self.members[written[0]]}.")
        spec = {}
        with Refusals() as refusals:
            for key, value in known_entries(given, self.fields, "key", refusals).items():
                with refusals.apart(key):
                    spec[key] = read_value(self.fields[key], value)
        return spec

    def addressed(self, method: str, name: str) -> Request:
        """Return a request to one object."""
        return Request(method, f"{self.path}/{quote(name, safe='')}")

    def update_parameters(self, edits: Mapping[str, str | None], values: Values) -> dict[str, Any]:
        """Return the parameters that make these edits, with the list's digest if it has one."""
        sent = {key: values[key] for key in (*edits, *self.repeated, "digest") if key in values}
        unset = ",".join(key for key, text in edits.items() if text is None)
        return {**self.parameters(sent), **({"delete": unset} if unset else {})}

    def adjust(self, draft: ClusterDraft, name: str, spec: Mapping[str, Any], values: dict[str, str]) -> None:
        """Adjust the patched `values` in place, where one key bears on another."""

    def check(self, draft: ClusterDraft, name: str, edits: Mapping[str, str | None], values: Values) -> None:
        """Refuse a creation or an edit that Proxmox would refuse, or take without effect."""

    def add_update(self, draft: ClusterDraft, update: Update) -> None:
        """Add an edit to the plan. A kind whose edits depend on each other holds it back instead."""
        draft.add(update)

    def takes_members(self, values: Values) -> bool:
        """Return whether such an object exists only while guests are listed in it."""
        return False

    def harms_of_creating(self, draft: ClusterDraft, name: str, values: Values) -> Iterable[Harm]:
        """Return the harm that a new object with these values does."""
        return ()

    def consequences(self, draft: ClusterDraft, name: str, values: Values) -> tuple[Iterable[Harm], Iterable[Change]]:
        """Return the harm and the side effects of giving an existing object these values."""
        return (), ()

    def users(self, draft: ClusterDraft, name: str) -> Iterable[str]:
        """Return what will still use the object after the guests' turn. Raises Refusal if the login cannot tell."""
        return ()

    def more_privileges(self, cluster: Cluster, name: str, spec: Mapping[str, Any] | None) -> Iterable[tuple[str, str]]:
        """Return the paths and privileges that a spec takes beyond `to_see` and `to_write`."""
        return ()


def _can_be_declared(row: Field, plain: object, text: str) -> bool:
    """Return whether a declaration that holds `plain` leaves that text as it is."""
    try:
        return value_after(row, read_value(row, plain), text) == text
    except Refusal:
        return False
