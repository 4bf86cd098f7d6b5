"""Each property fails when the code that it guards is broken."""

from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import Phase, example, given, seed, settings

from ansible_collections.steady.proxmox.plugins.module_utils._guest import run
from ansible_collections.steady.proxmox.plugins.module_utils._guest.aspects.config import planner as config
from ansible_collections.steady.proxmox.plugins.module_utils._guest.aspects.disks import export
from ansible_collections.steady.proxmox.plugins.module_utils._guest.aspects.disks import planner as disks
from ansible_collections.steady.proxmox.plugins.module_utils._guest.aspects.disks import remove as disk_remove
from ansible_collections.steady.proxmox.plugins.module_utils._guest.shared import writing
from ansible_collections.steady.proxmox.plugins.module_utils._guest.shared.config import settings as reading
from ansible_collections.steady.proxmox.plugins.module_utils._model import guest_changes, prediction, records, values
from tests.properties import promises
from tests.properties.scenarios import Scenario, scenarios
from tests.properties.test_promises import SEEDED
from tests.properties.trial import Trial

# Generation takes hundreds of tries to put a CD-ROM beside an undeclared boot order.
_ADD_CD = {"config": {}, "disks": {"ide2": {"iso": "none"}}}
RARE = Scenario("9.2", "vm", {"scsi0": "local:1"}, None, False, [], False, False, _ADD_CD, _ADD_CD)


class Caught(BaseException):
    """Ends the search at once, as Hypothesis lets it through."""


def check_mode_hides_changes(patch):
    plan = run.plan_guest

    def hiding(guest, declaration, cluster, *rest):
        made = plan(guest, declaration, cluster, *rest)
        return made if cluster.client.is_root else replace(made, changes=made.changes[1:])

    patch(run, "plan_guest", hiding)


def everything_is_thought_live(patch):
    patch(prediction, "vm_takes_live", lambda *_: True)


def sizes_are_ignored(patch):
    change = disks.change_drive
    patch(disks, "change_drive", lambda plan, entry, drive: change(plan, replace(entry, size=None), drive))


def a_patch_replaces_the_whole_value(patch):
    apply = reading.Setting.applied_to
    patch(reading.Setting, "applied_to", lambda setting, found: apply(replace(setting, whole=True), found))


def boot_is_not_put_back(patch):
    patch(writing, "_boot_to_put_back", lambda *_: None)


def detaching_destroys(patch):
    detach = disk_remove.detach_drive

    def destroy(plan, drive):
        is_destroyable = drive.slot not in plan.guest.deletes and plan.owns(drive)
        (disk_remove._destroy_drive if is_destroyable else detach)(plan, drive)

    for module in (disk_remove, disks):
        patch(module, "detach_drive", destroy)


def the_diff_leaves_out_disks(patch):
    patch(guest_changes, "_slot_changes", lambda *_: iter(()))


def a_converged_guest_is_written_to(patch):
    patch(
        config,
        "_satisfies",
        lambda plan, setting, wanted, found, ostype: not plan.guest.exists or plan.cluster.has_written,
    )


def lists_compare_as_text(patch):
    patch(values.Joined, "meaning", values.Kind.meaning)
    patch(records.Record, "meaning", values.Kind.meaning)


def export_rounds_sizes(patch):
    patch(export, "show_size", lambda size: f"{round(size / 2**30)}G")


@pytest.mark.parametrize(
    ("promise", "sabotage"),
    [
        (promises.check_mode_is_the_real_plan, check_mode_hides_changes),
        (promises.prediction_is_true, everything_is_thought_live),
        (promises.named_sizes_and_storages_are_real, sizes_are_ignored),
        (promises.unnamed_is_untouched, a_patch_replaces_the_whole_value),
        (promises.unnamed_is_untouched, boot_is_not_put_back),
        (promises.data_goes_only_when_named, detaching_destroys),
        (promises.the_diff_names_each_volume_that_leaves_its_slot, the_diff_leaves_out_disks),
        (promises.second_run_sends_no_write, a_converged_guest_is_written_to),
        (promises.spelling_and_order_do_not_matter, lists_compare_as_text),
        (promises.export_changes_nothing, export_rounds_sizes),
    ],
    ids=lambda function: function.__name__,
)
def test_a_broken_collection_is_caught(monkeypatch, promise, sabotage):

    def judge(scenario):
        records._meaning.cache_clear()  # or what was sound would outlast the sabotage, and the reverse
        with closing(Trial(scenario)) as trial:
            promise(trial)

    @seed(1)
    @settings(SEEDED, max_examples=2000, phases=[Phase.explicit, Phase.generate])
    @example(RARE)
    @given(scenarios())
    def search(scenario):
        try:
            judge(scenario)
        except AssertionError:
            raise Caught(scenario) from None

    sabotage(monkeypatch.setattr)
    with pytest.raises(Caught) as caught:
        search()
    monkeypatch.undo()
    judge(caught.value.args[0])  # the sound collection passes the very same scenario
