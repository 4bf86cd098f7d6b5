"""Serve an empty simulated Proxmox VE cluster on loopback until interrupted."""

from __future__ import annotations

import argparse
import shutil
import signal
import sys
import threading
from dataclasses import asdict

from .cluster import VERSIONS
from .simulator import Simulator
from .switches import Switches


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.pvesim", description=__doc__)
    parser.add_argument("--port", type=int, default=8006, help="0 picks a free one")
    parser.add_argument("--release", choices=VERSIONS, default="9.2")
    parser.add_argument("--ca-file", metavar="PATH", help="write the CA certificate there")
    parser.add_argument("--no-ca-key-usage", dest="ca_key_usage", action="store_false", help="as on older clusters")
    for name, default in asdict(Switches()).items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), default=default, metavar=str(default))
    options = vars(parser.parse_args())
    ca_file = options.pop("ca_file")

    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    try:
        with Simulator(**options) as sim:
            if ca_file:
                shutil.copyfile(sim.ca_path, ca_file)
            print(sim.url, flush=True)
            stopping.wait()
    except OSError as error:
        sys.exit(f"pvesim: {error}")


if __name__ == "__main__":
    main()
