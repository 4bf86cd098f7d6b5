"""Two runs, as from two controllers, whose requests reach the simulator in a given order."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from tests.support.modules import Modules


def interleaved(sim, order, *works):
    """Return the result of each work, a function of a `Modules`. `order` yields the index of the one that sends next.

    Once it is exhausted, each runs to its end in turn.
    """
    may_send, has_paused = [threading.Semaphore(0) for _ in works], threading.Semaphore(0)
    ended = set()

    def run(index):
        adapter = sim.adapter()
        send = adapter.send

        def send_in_turn(*args, **kwargs):
            has_paused.release()
            may_send[index].acquire()
            return send(*args, **kwargs)

        adapter.send = send_in_turn
        try:
            return works[index](Modules(SimpleNamespace(adapter=lambda: adapter)))
        finally:
            ended.add(index)
            has_paused.release()

    def advance(index):
        if index not in ended:
            may_send[index].release()
            has_paused.acquire()

    with ThreadPoolExecutor(len(works)) as pool:
        futures = []
        for index in range(len(works)):
            futures.append(pool.submit(run, index))
            has_paused.acquire()
        for index in order:
            advance(index)
        for index in range(len(works)):
            while index not in ended:
                advance(index)
    return [future.result() for future in futures]
