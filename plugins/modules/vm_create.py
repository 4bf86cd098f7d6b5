#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..module_utils._run.module import run_module


def main() -> None:
    run_module("vm_create")


if __name__ == "__main__":
    main()
