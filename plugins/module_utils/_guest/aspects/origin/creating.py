"""Plans a guest that is created without a source."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ...._model.applications import IMAGE_KEYS, may_be_image
from ...._model.builds import Builds
from ...._model.changes import Change
from ...._model.drives import Drive, predicted_volume
from ...._model.errors import Refusal, listed
from ...._model.guest import Guest
from ...._model.guest_changes import changes_between
from ...._model.guest_types import VM
from ...._model.prediction import pinned_machine
from ...._model.sizes import GIB, MIB, in_gibibytes, round_up, show_size
from ...._model.values import NEW
from ...draft import Draft
from ...shared.cluster_checks import require_node, require_storage
from ...shared.files import provide_file
from ...shared.noting import with_creation_note
from ...shared.origin.spec import Create, Origin
from ..disks.guards import require_unlimited_size_support
from ..firewall.nics import noted_for_filtering
from .birth import born_with
from .images import template_for
from .operations import CreateGuest

_PROXMOX_ROOT_SIZE = 4 * GIB


def plan_create(draft: Draft, origin: Origin, create: Create) -> None:
    """Plan an empty VM, or a container from an OS template. `draft.guest` has only a type, vmid and name."""
    nodes = sorted(draft.cluster.nodes())
    if origin.node is None and len(nodes) > 1:
        raise Refusal(f"node: a new guest needs one. Choose from {listed(nodes)}.")
    node = origin.node or nodes[0]
    require_node(draft.cluster, node)
    guest, create = draft.guest, replace(create, ostemplate=template_for(draft, node, create))
    from_template = f" from {create.ostemplate}" if create.ostemplate else ""
    announced = [Change("guest", None, f"new {guest.type.noun}{from_template}")]
    if guest.type is VM:
        params = dict(born_with(draft))
        settings = _stored(guest, params)
        born = {"boot": "", "smbios1": f"uuid={NEW}", "vmgenid": NEW, "meta": NEW, **settings}
        announced += changes_between(guest, replace(guest, config={**guest.config, **settings}), (), ())
    else:
        declared = born_with(draft)
        create = _completed(create, declared)
        params, born = _container(draft, node, create)
        if "ostype" in declared:
            params["ostype"] = born["ostype"] = declared["ostype"]
            announced.append(Change("ostype", None, declared["ostype"]))
        announced += [] if create.unprivileged else [Change("unprivileged", None, "false")]
        announced.append(
            Change("rootfs", None, str(Drive("rootfs", guest.type.record("rootfs").parse(born["rootfs"]))))
        )
    if draft.intent.build:
        params["description"] = born["description"] = Builds(draft.intent.build).written_into(None) or ""
        announced.append(Change("build", None, draft.intent.build))
    description = noted_for_filtering(draft, guest, born.get("description"))
    if description:
        params["description"] = born["description"] = description
    if noted := with_creation_note(draft, born.get("description")):
        params["description"] = born["description"] = noted
    params.update({**guest.config, **({"pool": origin.pool} if origin.pool else {})})
    draft.add(CreateGuest(node, origin.pool, origin.vmid_range, {**born, **guest.config}, params, tuple(announced)))


def _stored(guest: Guest, settings: Mapping[str, str]) -> dict[str, str]:
    machine = pinned_machine(replace(guest, config=settings), settings.get("ostype"))
    return {**settings, **({"machine": machine} if machine else {})}


def _completed(create: Create, declared: Mapping[str, str]) -> Create:
    """Return `create` with the storage, size and `unprivileged` that the config and disks declare.

    Those take precedence, or the root volume would be created only to be moved, or refused as too large.
    """
    unprivileged = declared["unprivileged"] == "1" if "unprivileged" in declared else create.unprivileged is not False
    if create.unprivileged not in (None, unprivileged):
        raise Refusal("unprivileged: create and config disagree, and it cannot be changed later. Keep one.")
    size = int(declared["size"]) if "size" in declared else create.size
    return replace(create, storage=declared.get("storage", create.storage), size=size, unprivileged=unprivileged)


def _container(draft: Draft, node: str, create: Create) -> tuple[dict[str, str], dict[str, str]]:
    """Return the parameters that create the container, and the config that it will have."""
    if not create.ostemplate or not create.storage:
        raise Refusal("a new container needs ostemplate or reference, and storage for its root volume.")
    path = "create." if draft.declaration.whole else ""
    with draft.apart(f"{path}storage"):
        storage = require_storage(draft.cluster, node, create.storage, "rootdir")
        if create.size == 0:
            require_unlimited_size_support(storage)
    with draft.apart(f"{path}ostemplate"):
        provide_file(draft, node, create.ostemplate, "vztmpl", create.download)
    size = round_up(_PROXMOX_ROOT_SIZE if create.size is None else create.size, MIB)
    params = {
        "ostemplate": create.ostemplate,
        "rootfs": f"{create.storage}:{in_gibibytes(size)}",
        "unprivileged": "1" if create.unprivileged else "0",  # always sent, as the default differs between releases
        "password": create.password or "",
        "ssh-public-keys": create.ssh_public_keys or "",
    }
    born = {
        "arch": "amd64",
        "hostname": NEW,
        "memory": "512",
        "ostype": NEW,
        "rootfs": f"{predicted_volume(create.storage, 'rootfs', None)},size={show_size(size)}",
        "swap": "512",
        **({"unprivileged": "1"} if create.unprivileged else {}),
    }
    if may_be_image(create.ostemplate) and draft.cluster.release() >= 9:
        born.update(dict.fromkeys(IMAGE_KEYS, NEW))
    return {name: text for name, text in params.items() if text}, born
