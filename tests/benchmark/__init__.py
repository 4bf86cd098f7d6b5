import sys

from tests.support.ansible import COLLECTIONS

sys.path.append(str(COLLECTIONS))  # as pytest's settings do for the tests
