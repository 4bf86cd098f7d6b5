"""The example of docs/integrate/connecting.md, through the playbooks and the role."""

import yaml

from tests.docs.pages import blocks
from tests.support.doors import Door
from tests.support.guests import add_vm


def test_a_saved_plan_is_applied_although_two_nodes_are_lost(ansible, server, tmp_path):
    add_vm(server, 9000, "tpl", template=True)
    example = yaml.safe_load(blocks("docs/integrate/connecting.md", "yaml")[0])
    with Door(server).serving() as one, Door(server).serving() as two, Door(server).serving() as three:
        (tmp_path / "ca.pem").write_bytes(one.ca_pem + two.ca_pem + three.ca_pem)
        here = {"guest_api_host": [one.address, two.address, three.address], "guest_ca_path": str(tmp_path / "ca.pem")}
        assert here.keys() == example.keys()
        spec = {"guest_clone": {"source": "tpl"}, "guest_config": {"cores": 4}, "guest_state": "started"}
        hosts, saved = {"web": {**here, **spec}}, ["-e", f"guest_plan_file={tmp_path / 'plan.json'}"]
        ansible.play("steady.proxmox.plan", hosts, who="auditor", args=saved)

        one.quorate, one.requests = False, []
        two.fault = lambda request: "after" if request.path.endswith("/clone") else None
        run = ansible.apply(hosts, args=saved)

    assert two.lost
    # The last write removes the note that the guest was created for this plan.
    assert [write.path.rpartition("/")[2] for write in server.writes] == ["clone", "config", "start", "config"]
    assert server.guest(100).started_with["cores"] == 4
    assert len(one.requests) == 2, "later tasks begin with the address that serves"
    said = " ".join(run.output.split())
    assert f"api_host: {one.address} has no quorum. Using {two.address}." in said
    assert f"Using {three.address}." in said
