"""The doctor names the path on which Proxmox checks a vnet, whatever the login sees of it."""

import pytest

from tests.pvesim import SECRET
from tests.support.doctor import Advice
from tests.support.guests import add_vm


@pytest.mark.parametrize(
    ("held", "tag", "lacking_on"),
    [
        ({"/sdn": ["SDN.Use"]}, None, None),
        ({"/sdn/zones/lab": ["SDN.Use"]}, 7, None),
        ({"/sdn/zones/lab/vmbr100": ["SDN.Use"]}, None, None),
        ({"/sdn/zones/lab/vmbr100/7": ["SDN.Use"]}, 7, None),
        ({"/sdn/zones/lab/vmbr100/7": ["SDN.Use"]}, 8, "/sdn/zones/lab/vmbr100/8"),
        ({"/sdn": ["SDN.Audit"]}, None, "/sdn/zones/lab/vmbr100"),
        ({"/sdn/zones/localnetwork": ["SDN.Use"]}, None, "/sdn/zones"),
        ({"/sdn/zones/localnetwork/vmbr100": ["SDN.Use"]}, None, "/sdn/zones"),
        ({}, None, "/sdn/zones"),
    ],
)
def test_a_vnet_that_is_named_like_a_bridge_is_granted_in_its_zone(sim, run, held, tag, lacking_on):
    sim.add_vnet("vmbr100", vlan_aware=True)
    add_vm(sim, net0=None)
    token = {"api_token_id": sim.add_token("net", {"/vms": ["PVEVMAdmin"], **held}), "api_token_secret": SECRET}
    declaration = {"config": {"net0": {"bridge": "vmbr100", "tag": tag}}}
    lacks = [text for text in Advice(run, {"web": declaration}, **token).problems if text.startswith("Lacks")]
    assert lacks == ([f"Lacks SDN.Use on {lacking_on}, for config.net0 of web."] if lacking_on else [])
    assert bool(run.attempt("guest", name="web", **token, **declaration).get("failed")) == bool(lacking_on)

    sim.add_token("net", {"/vms": ["PVEVMAdmin"], **held, **({lacking_on: ["SDN.Use"]} if lacking_on else {})})
    run("guest", name="web", **token, **declaration)
    assert "bridge=vmbr100" in sim.config(101)["net0"]
