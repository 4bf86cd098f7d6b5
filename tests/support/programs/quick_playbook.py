"""ansible-playbook, with Python's bytecode cache for collections.

Ansible compiles a collection anew on each start, which is a fifth of a short run. The demo, molecule, the benchmark
and the tests of AWX and of the tarball start Ansible as it is.
"""

import sys
from importlib.machinery import SourceFileLoader

from ansible.utils.collection_loader._collection_finder import _AnsibleCollectionPkgLoaderBase as Loader

compile_anew = Loader.get_code


def get_code(loader, name):
    path = loader.get_filename(name)
    return SourceFileLoader(name, path).get_code(name) if path.endswith(".py") else compile_anew(loader, name)


if __name__ == "__main__":
    Loader.get_code = get_code
    sys.dont_write_bytecode = False
    sys.argv[0] = "ansible-playbook"

    from ansible.cli.playbook import main

    main()
