"""The command behind `make acceptance`. The table goes to standard output, and all else to standard error."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ansible_collections.steady.proxmox.plugins.module_utils._ansible.arguments import masked
from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Failure, Refusal, about, suggestion
from ansible_collections.steady.proxmox.plugins.module_utils._model.values import FLAG
from tools import ROOT

from .api import Api
from .cases import CASES, CORE
from .site import Settings, Site
from .suite import CLEAN_UP, Case, Suite
from .table import FAILED, NOT_RUN, PASSED, table

_FEWEST_IDS, _MOST_IDS = 5, 1000
_USAGE = "make acceptance STORAGE=local-lvm BRIDGE=vmbr0 IDS=9900-9909"
_OPTIONS = ("storage", "bridge", "ids", "node", "files", "image-url", "oci-image", "ha", "cases", "clean")
_HAS_FAILED, _NOT_STARTED, _INTERRUPTED = 1, 2, 130


def main(arguments: Sequence[str], environ: Mapping[str, str]) -> int:
    parser = argparse.ArgumentParser(description=f"Run it as: {_USAGE}. See docs/start/acceptance.md.")
    for option in _OPTIONS:
        parser.add_argument(f"--{option}", default="", type=str.strip)
    parser.add_argument("--log", type=Path, default=ROOT / ".cache" / "acceptance.log")
    given = parser.parse_args(arguments)
    secrets: set[str] = set()
    try:
        settings, cases, only_cleans = _read_settings(given), _read_cases(given.cases), _is_on("CLEAN", given.clean)
        api = Api(environ)
        secrets = api.connection.secrets
        site = Site(api, settings)
        with given.log.open("a" if only_cleans else "w") as log:
            suite = Suite(site, environ, log)
            rows = [suite.clean_up()] if only_cleans else suite.run(cases)
            suite.tell(f"Ansible's output is in {given.log}. Unlike the table, it names your nodes and storages.\n")
    except Failure as error:
        print(f"Not started: {masked(str(error), secrets)}", file=sys.stderr)
        return _NOT_STARTED
    except KeyboardInterrupt:
        return _INTERRUPTED
    print(table(site, rows))
    if suite.is_interrupted:
        return _INTERRUPTED
    has_shown_something = only_cleans or any(row.result == PASSED and row.case != CLEAN_UP for row in rows)
    return 0 if has_shown_something and not any(row.result in (FAILED, NOT_RUN) for row in rows) else _HAS_FAILED


def _read_settings(given: argparse.Namespace) -> Settings:
    if not (given.storage and given.bridge and given.ids):
        raise Refusal(f"name a storage, a bridge and a range of unused ids, as in: {_USAGE}")
    span = re.fullmatch(r"([1-9][0-9]{2,8}) *- *([1-9][0-9]{2,8})", given.ids)
    ids = range(int(span[1]), int(span[2]) + 1) if span else range(0)
    if not _FEWEST_IDS <= len(ids) <= _MOST_IDS:
        raise Refusal(f"IDS must be a range of {_FEWEST_IDS} to {_MOST_IDS} ids from 100 on, such as 9900-9909.")
    optional = (given.node or None, given.files or None, given.image_url or None, given.oci_image or None)
    return Settings(given.storage, given.bridge, ids, *optional, ha=_is_on("HA", given.ha))


def _read_cases(text: str) -> dict[str, Case]:
    words = text.replace(",", " ").split() or list(CASES)
    names = [name for word in words for name in (CORE if word == "core" else [word])]
    for name in (name for name in names if name not in CASES):
        raise Refusal(f"CASES: there is no case {name}.{suggestion(name, CASES)} They are: core, {', '.join(CASES)}.")
    return {name: CASES[name] for name in names}


def _is_on(name: str, text: str) -> bool:
    with about(name):
        return FLAG.read(text or "no") == "1"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:], os.environ))
