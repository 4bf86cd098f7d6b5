"""Development tools. They are not part of the built collection."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COLLECTIONS = ROOT / ".cache" / "collections"  # `make venv` links the checkout there

if str(COLLECTIONS) not in sys.path:
    sys.path.append(str(COLLECTIONS))
