import pytest

from tests.support.restores import Restores


@pytest.fixture
def restores(sim, run, tmp_path):
    """The playbook restore in process, on a cluster that has a Backup Server."""
    sim.add_backup_server()
    return Restores(run, tmp_path / "plan.json")
