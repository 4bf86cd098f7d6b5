"""Parsing and evaluating schedules, in the subset of systemd's calendar events that Proxmox accepts."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from datetime import datetime, time, timedelta, timezone
from itertools import islice
from typing import NamedTuple

from ...._model.errors import Refusal
from ...._model.values import Text, excerpt

_WORDS = {
    "minutely": "*:*",
    "hourly": "*:0",
    "daily": "0:0",
    "weekly": "mon",
    "monthly": "*-1",
    "quarterly": "1,4,7,10-1",
    "semiannually": "1,7-1",
    "semi-annually": "1,7-1",
    "yearly": "1-1",
    "annually": "1-1",
}
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_LIST = r"[\d*][\d*,./]*"
_EVENT = re.compile(
    rf"(?P<days>[a-z][a-z,.]*)? ?(?P<date>{_LIST}(-{_LIST}){{1,2}}(?= |$))? ?(?P<time>{_LIST}(:{_LIST}){{0,2}})?",
    re.ASCII,
)
_ITEM = re.compile(r"(\d+)(?:\.\.(\d+))?(?:/(\d+))?", re.ASCII)
_DATE = (("year", 0, 2200), ("month", 1, 13), ("day", 1, 32))
_TIME = (("hour", 0, 24), ("minute", 0, 60), ("second", 0, 60))
_EXAMPLES = 'Write it as in "*/15", "2:30", "hourly" or "mon..fri 8..17:0/30".'
_LOOK_BACK_DAYS = 4 * 366


class _Moments(NamedTuple):
    is_utc: bool
    weekdays: frozenset[int]
    years: frozenset[int]
    months: frozenset[int]
    days: frozenset[int]
    hours: frozenset[int]
    minutes: frozenset[int]
    seconds: frozenset[int]


class Schedule(Text):
    """The kind of value for a schedule. Two schedules are equal if they name the same moments."""

    def __init__(self) -> None:
        super().__init__("a schedule", longest=128)

    def read(self, given: object) -> str:
        if isinstance(given, int) and given >= 60:
            raise Refusal(
                f'{given} is not a minute. YAML reads a time as a number; write "{given // 60}:{given % 60:02}".'
            )
        text = re.sub(r" ?utc$", " UTC", _tidy(super().read(given)))
        try:
            _moments(text)
        except ValueError as error:
            raise Refusal(f"{excerpt(given)} is not a schedule: {error}. {_EXAMPLES}") from None
        return text

    def meaning(self, text: str) -> Hashable:
        try:
            return _moments(text)
        except ValueError:
            return text


def last_events(schedule: str, now: datetime, count: int) -> list[float]:
    """Return the schedule's last `count` moments up to `now` as timestamps, newest first.

    The schedule is read in the time zone of `now`, unless it says UTC. Only the last four years are searched, and an
    invalid schedule has no moments.
    """
    try:
        moments = _moments(schedule)
    except ValueError:
        return []
    start = now.astimezone(timezone.utc) if moments.is_utc else now
    stamps = (event.timestamp() for event in _backwards(moments, start))
    return list(islice((stamp for stamp in stamps if stamp <= now.timestamp()), count))


def _backwards(moments: _Moments, start: datetime) -> Iterator[datetime]:
    """Yield the events from the end of that day backwards. Proxmox starts jobs by the minute."""
    times = [time(hour, minute) for hour in sorted(moments.hours) for minute in sorted(moments.minutes)]
    for day in (start.date() - timedelta(days) for days in range(_LOOK_BACK_DAYS)):
        is_date = day.year in moments.years and day.month in moments.months and day.day in moments.days
        if is_date and day.weekday() in moments.weekdays:
            yield from (datetime.combine(day, each, start.tzinfo) for each in reversed(times))


def _tidy(text: str) -> str:
    return re.sub(" ?, ?", ",", " ".join(text.lower().split()))


def _moments(text: str) -> _Moments:
    """Parse a schedule. Raise ValueError, with the cause, if it is invalid."""
    local = re.sub(r" ?utc$", "", _tidy(text))
    event = _EVENT.fullmatch(_WORDS.get(local, local))
    if not (local and event):
        raise ValueError("Proxmox takes [weekdays] [[year-]month-day] [[hour:]minute], and not cron's five fields")
    date = ["*", *(event["date"] or "*-*").split("-")][-3:]
    clock = (event["time"] or "0:0").split(":")
    clock = ["*", *clock, "0"] if len(clock) == 1 else [*clock, "0"][:3]
    parts = [_numbers(part, *unit) for part, unit in zip([*date, *clock], (*_DATE, *_TIME))]
    return _Moments(local != _tidy(text), _weekdays(event["days"] or "mon..sun"), *parts)


def _weekdays(text: str) -> frozenset[int]:
    days: set[int] = set()
    for item in text.split(","):
        first, dots, last = item.partition("..")
        start, end = _weekday(first), _weekday(last if dots else first)
        days.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return frozenset(days)


def _weekday(word: str) -> int:
    for number, name in enumerate(_DAYS):
        if word in (name, name[:3]):
            return number
    raise ValueError(f"{word!r} is not a weekday")


def _numbers(text: str, unit: str, least: int, limit: int) -> frozenset[int]:
    """Return the numbers that one field names, such as `8..17/2`. They must be from `least` to below `limit`."""
    if text == "*":
        return frozenset(range(least, limit))
    numbers: set[int] = set()
    for item in [f"{least}{text[1:]}"] if text.startswith("*/") else text.split(","):
        match = _ITEM.fullmatch(item)
        if not match:
            raise ValueError(f"{text!r} is not a list of {unit}s")
        start, step = int(match[1]), int(match[3] or 1)
        implied_end = limit - 1 if match[3] else start
        end = int(match[2]) if match[2] else implied_end
        if not least <= start <= end < limit:
            raise ValueError(f"in {text!r}, {unit}s go upwards from {least} to {limit - 1}")
        if not 0 < step < limit:
            raise ValueError(f"in {text!r}, the step must be from 1 to {limit - 1}")
        numbers.update(range(start, end + 1, step))
    return frozenset(numbers)
