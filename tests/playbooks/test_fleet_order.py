import pytest

from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.planning.order import Rank, batches, depths

HOSTS = list("abcde")


@pytest.mark.parametrize(
    ("due", "serial", "depth", "expected"),
    [
        ("abcde", [], {}, ["abcde"]),
        ("abcde", ["1", "2"], {}, ["a", "bc", "de"]),
        ("abcde", ["40%"], {}, ["ab", "cd", "e"]),
        ("bc", ["2"], {}, ["b", "c"]),  # never together, as they would not be if all had work
        ("abe", [], {"a": 2, "b": 1}, ["e", "b", "a"]),
        ("", ["1"], {}, []),
    ],
)
def test_batches(due, serial, depth, expected):
    rank = {host: Rank(level=level) for host, level in depth.items()}
    assert ["".join(batch) for batch in batches(HOSTS, due, serial, rank)] == expected


def test_a_cycle_of_sources_has_no_order():
    assert depths({"a": "b", "b": "c", "x": "y", "y": "x"}) == {"a": 2, "b": 1, "x": 0, "y": 0}
