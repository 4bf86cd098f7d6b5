"""The parameters of a backup, and of the jobs that run on a schedule (VZDump/Common.pm)."""

from __future__ import annotations

from dataclasses import replace

from . import formats
from .fields import BOOL, TEXT, Field, checked, each, integer, one_of, parse

_DAY = "(mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_NUMBERS = r"[\d*][\d*,./]*"
_EVENT = rf"({_DAY}((,|\.\.){_DAY})*)? *(({_NUMBERS}-){{1,2}}{_NUMBERS})? *({_NUMBERS}(:{_NUMBERS}){{0,2}})?( +utc)?"
_WORDS = "minutely|hourly|daily|weekly|monthly|yearly|annually|quarterly|semi-?annually"
# Only its shape is checked.
SCHEDULE = checked(formats.by_pattern(rf"(?i)(?!$)({_WORDS}|{_EVENT})", "invalid calendar event '{}'"), max_length=128)
_COUNTS = each("keep-last keep-hourly keep-daily keep-weekly keep-monthly keep-yearly", integer(0))
_RETENTION = Field(options={"keep-all": BOOL, **_COUNTS})
_FLEECING = Field(options={"enabled": replace(BOOL, default_key=True), "storage": formats.STORAGE})


def retention(text: str) -> dict[str, str]:
    """Without a count above zero, all is kept (Storage/Plugin.pm: validate_prune_backups)."""
    values = parse(_RETENTION, text)
    keeps_all = values.pop("keep-all", "0") == "1"
    if not any(int(count) for count in values.values()):
        return {"keep-all": "1"}
    if keeps_all:
        raise ValueError("keep-all cannot be set together with other options.")
    return values


def _check_retention(text: str) -> None:
    retention(text)


def _check_fleecing(text: str) -> None:
    values = parse(_FLEECING, text)
    if values.get("enabled") == "1" and "storage" not in values:
        raise ValueError("'storage' parameter is required when 'enabled' is set")


RETENTION = replace(_RETENTION, check=_check_retention)
BACKUP = {
    **each("vmid exclude", Field(check=formats.VMID.check, is_list=True)),
    **each("all stdexcludes quiet stop remove", BOOL),
    **each("pool mailto tmpdir dumpdir script", TEXT),
    "protected": replace(BOOL, requires="storage"),
    "notes-template": Field(max_length=1024, requires="storage"),
    "exclude-path": Field(is_array=True),
    "maxfiles": integer(1, only=8),
    "notification-policy": one_of("always failure never", only=8),
    "notification-target": replace(formats.CONFIG_ID, only=8),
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
    "fleecing": replace(_FLEECING, check=_check_fleecing),
}
BACKUP_JOB = {**BACKUP, **each("enabled repeat-missed", BOOL), "schedule": SCHEDULE, "comment": Field(max_length=512)}
OLD_SCHEDULE = {
    "starttime": Field(pattern=r"\d{1,2}:\d{1,2}"),
    "dow": checked(
        formats.by_pattern("mon|tue|wed|thu|fri|sat|sun", "invalid day '{}'"), is_list=True, requires="starttime"
    ),
}
