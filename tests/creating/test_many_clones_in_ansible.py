"""A fleet without vmids at 25 forks, on storage so slow that clones time out on its lock."""

from collections import Counter
from functools import partial

from tests.support.ansible import Ansible
from tests.support.disturbances import at_once
from tests.support.guests import add_ct, add_vm


def fleet():
    """In each run, half of the hosts share a range that has no id to spare."""

    def host(kind, number):
        clone = {"vmid_range": "500-529"} if number % 4 < 2 else {}
        return {
            "guest_type": kind,
            "guest_node": "pve2" if number % 10 == 0 else "pve1",
            "guest_clone": {"source": f"{kind}-tpl", "full": True, **clone},
            "guest_config": {"memory": 1000 + number},
        }

    kinds = ["ct" if number % 6 == 0 else "vm" for number in range(60)]
    return {f"{kind}{number}": host(kind, number) for number, kind in enumerate(kinds)}


def test_fifty_vms_and_ten_containers_of_two_runs_end_as_distinct_guests(server, tmp_path_factory):
    add_vm(server, 9000, "vm-tpl", template=True)
    add_ct(server, 9001, "ct-tpl", template=True)
    server.set(volume_seconds=0.25, claim_seconds=0.02, time_scale=0.03)
    hosts = fleet()
    runs = [
        partial(
            Ansible(server, tmp_path_factory.mktemp("slice")).apply,
            dict(list(hosts.items())[first::2]),
            who="operator",
            args=["--forks", "25"],
        )
        for first in range(2)
    ]
    assert sum(len(run.recap) for run in at_once(*runs)) == 60

    server.settle()
    made = {vmid: guest for vmid, guest in server.guests().items() if not guest.is_template}
    assert sorted(guest.name for guest in made.values()) == sorted(hosts)
    ranged = [vmid for vmid, guest in made.items() if "vmid_range" in hosts[guest.name]["guest_clone"]]
    assert ranged == list(range(500, 530))
    for vmid, guest in made.items():
        declared, config = hosts[guest.name], server.config(vmid)
        assert (guest.node, int(config["memory"])) == (declared["guest_node"], declared["guest_config"]["memory"])
        assert ({"lock", "description", "unused0"} & set(config), server.pending(vmid)) == (set(), {})
    assert Counter(volume.owner for volume in server.volumes()) == dict.fromkeys([*made, 9000, 9001], 1)
    for write in server.writes:
        assert write.method != "DELETE"
        if "memory" in write.params:
            name = made[int(write.path.split("/")[4])].name
            assert int(write.params["memory"]) == hosts[name]["guest_config"]["memory"]
    assert sum(write.path.endswith("/clone") for write in server.writes) > 60, "there was no contention"
