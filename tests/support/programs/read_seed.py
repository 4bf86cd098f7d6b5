"""Runs under Debian's cloud-init, and prints what it reads from FOLDER/seed.raw.

Only the NoCloud source is used, and only on that file: blkid looks at it instead of the machine's disks, and
FOLDER/mounted stands for its mount, which would take root. Nothing of this machine is read, and no socket is opened.
"""

import json
import sys
from pathlib import Path
from unittest.mock import patch


def refuse_sockets(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        raise SystemExit(f"cloud-init tried {event}")


def main(folder):
    from cloudinit import dmi, helpers, safeyaml, subp, util
    from cloudinit.config import schema
    from cloudinit.distros import ug_util
    from cloudinit.net import network_state
    from cloudinit.sources.DataSourceNoCloud import DataSourceNoCloud

    def find_devs_with(criteria):
        return subp.subp(["blkid", "-c/dev/null", f"-t{criteria}", "-odevice", f"{folder}/seed.raw"], rcs=[0, 2])[
            0
        ].split()

    source = DataSourceNoCloud({}, None, helpers.Paths({"cloud_dir": str(folder), "run_dir": str(folder)}))
    with (
        patch.object(util, "find_devs_with", find_devs_with),
        patch.object(util, "mount_cb", lambda _, read, data: read(str(folder / "mounted"), data)),
        patch.object(util, "get_cmdline", lambda: ""),
        patch.object(dmi, "read_dmi_data", lambda _: None),
    ):
        assert source._get_data(), "NoCloud found no seed"

    name = "vendor-data" if source.vendordata_raw else "user-data"
    schema.handle_schema_args("schema", schema.get_parser().parse_args(["--config-file", f"{folder}/mounted/{name}"]))
    config = safeyaml.load(source.vendordata_raw or source.userdata_raw)
    distro = type("Distro", (), {"get_default_user": lambda _: {"name": "debian"}})()
    users, _ = ug_util.normalize_users_groups(config, distro)
    network = network_state.parse_net_config_data(source.network_config, skip_broken=False)
    return {
        "instance": source.get_instance_id(),
        "user_data": util.decode_binary(source.userdata_raw),
        "config": config,
        "users": sorted(users),
        "default_user": ug_util.extract_default(users)[0],
        "keys": source.get_public_ssh_keys(),
        "interfaces": list(network.iter_interfaces()),
        "nameservers": network.dns_nameservers,
    }


if __name__ == "__main__":
    sys.addaudithook(refuse_sockets)
    print(json.dumps(main(Path(sys.argv[1]))))
