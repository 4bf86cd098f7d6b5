"""Runs cases one after another, and cleans up however they end."""

from __future__ import annotations

import signal
import sys
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Callable, TextIO

from ansible_collections.steady.proxmox.plugins.module_utils._ansible.arguments import masked
from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Refusal

from .playbooks import Ansible
from .sandbox import Sandbox
from .site import Site
from .table import FAILED, NOT_RUN, PASSED, SKIPPED, Row
from .trial import Trial
from .verdicts import Failed, Skipped

Case = Callable[[Trial], None]

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
CLEAN_UP = "clean-up"


class Suite:
    def __init__(self, site: Site, environ: Mapping[str, str], log: TextIO) -> None:
        self._site, self._environ, self._log = site, environ, log
        self._sandbox = Sandbox(site)
        self._ids = cycle(self._sandbox.ids)
        self.is_interrupted = False

    def run(self, cases: Mapping[str, Case]) -> list[Row]:
        """Return a row for each case, and one for the clean-up. Raise Refusal if the range or the pool is in use."""
        self._sandbox.refuse_if_used()
        try:
            self._site.require_basics()
        except Skipped as lack:
            return [Row(name, SKIPPED, str(lack)) for name in cases]
        rows = {name: Row(name, NOT_RUN) for name in cases}
        with self._handling_signals(self._interrupt):
            try:
                self._sandbox.open()
                for name, case in cases.items():
                    rows[name] = self._try(name, case)
                    if self._sandbox.empty():  # the next case would meet what is left
                        break
            except Refusal:  # the pool is not ours to remove
                raise
            except KeyboardInterrupt:
                self.tell("Interrupted. Cleaning up, which goes on to its end.")
            except Exception:
                self._log_error()
                self.tell("Stopped by an error, which is in the log. Cleaning up.")
            return [*rows.values(), self.clean_up()]

    def clean_up(self) -> Row:
        began = time.monotonic()
        with self._handling_signals(signal.SIG_IGN):
            left = self._sandbox.close()
        for text in left:
            self.tell(f"Left behind: {text}")
        if left:
            self.tell("Fix the cause, and run the same command with CLEAN=yes.")
        note = f"{len(left)} thing(s) left behind" if left else ""
        return Row(CLEAN_UP, FAILED if left else PASSED, note, time.monotonic() - began)

    def tell(self, text: str) -> None:
        """Show progress. A terminal that has gone must not keep the clean-up from running."""
        text = masked(text, self._site.api.connection.secrets)
        for file in (self._log, sys.stderr):
            with suppress(OSError):
                print(text, file=file, flush=True)

    def _try(self, name: str, case: Case) -> Row:
        self.tell(f"{name} ...")
        began, result, note = time.monotonic(), PASSED, ""
        try:
            with TemporaryDirectory(prefix="steady-acceptance-") as folder:
                ansible = Ansible(Path(folder), self._environ, self._log)
                case(Trial(self._site, self._sandbox, ansible, self._ids))
        except Skipped as lack:
            result, note = SKIPPED, str(lack)
        except Failed as failure:
            result, note = FAILED, str(failure)
        except Exception as error:  # its text may name anything, so only the log gets it
            self._log_error()
            result, note = FAILED, f"the suite's own step met {type(error).__name__}"
        self.tell(f"{name}: {result}. {note}")
        return Row(name, result, note, time.monotonic() - began)

    def _log_error(self) -> None:
        with suppress(OSError):  # a full disk must not keep the clean-up from running
            print(masked(traceback.format_exc(), self._site.api.connection.secrets), file=self._log)

    def _interrupt(self, *_: object) -> None:
        was_interrupted, self.is_interrupted = self.is_interrupted, True
        if not was_interrupted:
            raise KeyboardInterrupt

    @contextmanager
    def _handling_signals(self, handler: Callable[..., None] | signal.Handlers) -> Iterator[None]:
        former = {number: signal.signal(number, handler) for number in _STOPPING}
        try:
            yield
        finally:
            for number, each in former.items():
                signal.signal(number, each)
