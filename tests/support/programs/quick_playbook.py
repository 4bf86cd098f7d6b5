"""ansible-playbook, keeping Python's bytecode and the modules that it has packed from one run to the next.

The demo, molecule, the benchmark and the test of the tarball start Ansible as it is.
"""

import os
import sys

if __name__ == "__main__":
    sys.dont_write_bytecode = False
    sys.argv[0] = "ansible-playbook"

    from ansible import constants
    from ansible.cli.playbook import main

    os.symlink(os.environ["PACKED_MODULES"], os.path.join(constants.DEFAULT_LOCAL_TMP, "ansiballz_cache"))
    main()
