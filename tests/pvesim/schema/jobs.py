"""The parameters of a backup, and of the jobs that run on a schedule (VZDump/Common.pm)."""

from __future__ import annotations

from dataclasses import replace

from . import formats
from .fields import BOOL, TEXT, Field, checked, each, integer, one_of

_DAY = "(mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_NUMBERS = r"[\d*][\d*,./]*"
_EVENT = rf"({_DAY}((,|\.\.){_DAY})*)? *(({_NUMBERS}-){{1,2}}{_NUMBERS})? *({_NUMBERS}(:{_NUMBERS}){{0,2}})?( +utc)?"
_WORDS = "minutely|hourly|daily|weekly|monthly|yearly|annually|quarterly|semi-?annually"
# Only its shape is checked.
SCHEDULE = checked(formats.by_pattern(rf"(?i)(?!$)({_WORDS}|{_EVENT})", "invalid calendar event '{}'"), max_length=128)
RETENTION = Field(
    options={
        "keep-all": BOOL,
        **each("keep-last keep-hourly keep-daily keep-weekly keep-monthly keep-yearly", integer(0)),
    }
)
BACKUP = {
    **each("vmid exclude", Field(check=formats.VMID.check, is_list=True)),
    **each("all stdexcludes quiet stop remove protected", BOOL),
    **each("pool mailto tmpdir dumpdir script notes-template", TEXT),
    **each("pigz zstd", integer()),
    **each("bwlimit lockwait stopwait", integer(0)),
    "node": formats.NODE,
    "storage": formats.STORAGE,
    "compress": one_of("0 1 gzip lzo zstd"),
    "mode": one_of("snapshot suspend stop"),
    "ionice": integer(0, 8),
    "mailnotification": one_of("always failure"),
    "notification-mode": one_of("auto legacy-sendmail notification-system"),
    "pbs-change-detection-mode": one_of("legacy data metadata"),
    "prune-backups": RETENTION,
    "performance": Field(options=each("max-workers pbs-entries-max", integer(1))),
    "fleecing": Field(options={"enabled": replace(BOOL, default_key=True), "storage": formats.STORAGE}),
}
BACKUP_JOB = {**BACKUP, **each("enabled repeat-missed", BOOL), "schedule": SCHEDULE, "comment": Field(max_length=512)}
