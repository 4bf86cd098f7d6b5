"""Reading and waiting for cloud-init's result, which only the guest agent can provide."""

from __future__ import annotations

import json
import re

from ...._api.client import Client
from ...._api.errors import ApiError, Forbidden
from ...._api.waiting import RETRY
from ...._model.errors import Failure
from ...._model.guest import Guest
from ...advice import explained
from ...cluster import Cluster
from ...shared.user_data.spec import mask_user_data
from ...tracking import Tracker

DONE, FAILED, UNKNOWN = "done", "error", "unknown"
# cloud-init writes this file when it has finished. Reading it needs a narrower privilege than running a command.
_RESULT = "/run/cloud-init/result.json"
_AGENT_FORBIDS = re.compile(r"Agent error: .*(disabled|not allowed|has not been found)")


def await_cloud_init(cluster: Cluster, guest: Guest, user_data: object) -> str:
    """Wait until cloud-init has finished, and return DONE.

    Raise Failure if it reports errors, on a time-out, or if its result may not be read. Text from `user_data` is
    removed from the errors, as it may be secret.
    """
    tracker = Tracker(cluster, guest)
    wait = cluster.client.waiter.wait(RETRY)  # a silent agent holds one of the API's few workers
    while True:
        try:
            errors = _errors(cluster.client, guest)
        except Forbidden as error:
            raise Failure(f"wait_for_cloud_init: this login may not read {_RESULT}. {explained(error, 0)}") from None
        except ApiError as error:  # cloud-init may yet install the agent, or reboot
            if _AGENT_FORBIDS.search(str(error)):
                raise Failure(
                    f"wait_for_cloud_init: the guest agent will not read {_RESULT} ({error}). "
                    "Allow guest-file-open, guest-file-read and guest-file-close in its settings."
                ) from None
            if not wait.pause("waiting for cloud-init"):
                raise Failure(
                    f"cloud-init has not been seen to finish in {wait.seconds:g} s ({error}). Check that it is enabled "
                    "and that the QEMU guest agent runs in the VM, or raise wait_timeout."
                ) from None
            guest = tracker.reread()  # it may have gone to another node
            continue
        if errors:
            said = mask_user_data("; ".join(errors), user_data)
            raise Failure(f"cloud-init failed: {said}. See /var/log/cloud-init-output.log in the VM.")
        return DONE


def known_cloud_init(cluster: Cluster, guest: Guest) -> str:
    """Return DONE, FAILED or UNKNOWN without waiting, for a plan.

    The result is UNKNOWN if the plan starts or restarts the VM, since its answer would be about an earlier boot.
    """
    if not guest.exists or guest.started:
        return UNKNOWN
    try:
        return FAILED if _errors(cluster.client, guest) else DONE
    except ApiError:
        return UNKNOWN


def _errors(client: Client, guest: Guest) -> list[str]:
    answer = client.get(f"{guest.path}/agent/file-read", file=_RESULT)
    try:
        return [" ".join(str(error).split()) for error in json.loads(answer["content"])["v1"]["errors"]]
    except (ValueError, KeyError, TypeError):
        raise ApiError(f"{_RESULT} holds no result") from None
