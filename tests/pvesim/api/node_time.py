"""A node's clock (API2/Nodes.pm: time)."""

from __future__ import annotations

import calendar
import time
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from ..call import Call
from ..router import route


@route("GET", "/nodes/{node}/time")
def read_time(call: Call) -> Any:
    call.require(f"/nodes/{call.node}", "Sys.Audit")
    zone, now = call.cluster.switches.timezone, int(time.time())
    local = datetime.fromtimestamp(now, ZoneInfo(zone))
    return {"timezone": zone, "time": now, "localtime": calendar.timegm(local.timetuple())}
