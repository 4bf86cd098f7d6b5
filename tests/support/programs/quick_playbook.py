"""ansible-playbook, keeping Python's bytecode and the modules that it has packed from one run to the next."""

import gc
import os
import sys


def keep_packed_modules():
    from ansible import constants

    os.symlink(os.environ["PACKED_MODULES"], os.path.join(constants.DEFAULT_LOCAL_TMP, "ansiballz_cache"))


if __name__ == "__main__":
    sys.dont_write_bytecode = False
    gc.set_threshold(20_000)
    sys.argv[0] = "ansible-playbook"

    from ansible.cli.playbook import main

    keep_packed_modules()
    main()
