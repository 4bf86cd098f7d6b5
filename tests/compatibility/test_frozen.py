import hashlib
from pathlib import Path

FOLDER = Path(__file__).parent


def test_no_file_was_edited_removed_or_left_unlisted():
    listed = {name: digest for digest, name in map(str.split, (FOLDER / "SHA256SUMS").read_text().splitlines())}
    files = [*(path for path in FOLDER.glob("[0-9]*/**/*") if path.is_file()), *FOLDER.glob("test_[0-9]*.py")]
    assert {str(path.relative_to(FOLDER)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files} == listed
