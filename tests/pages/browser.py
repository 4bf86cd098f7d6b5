"""The machine's own Chromium, kept off the network."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PROGRAM = os.environ.get("CHROMIUM") or shutil.which("chromium")
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-first-run",
]


@contextmanager
def chromium():
    path = shutil.which(PROGRAM or "chromium")
    assert path, "The pages are tested in Chromium. Install it, or name its program in CHROMIUM."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", *_OFFLINE])
        try:
            yield browser
        finally:
            browser.close()
