from __future__ import annotations

from tools.reference import FOLDER, pages


def main() -> None:
    """Write every page of the reference, and delete the pages that no longer have a source."""
    written = pages()
    FOLDER.mkdir(exist_ok=True)
    for path in FOLDER.glob("*.md"):
        if path.name not in written:
            path.unlink()
    for name, text in written.items():
        (FOLDER / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
