"""The shell steps of examples/pipelines, as they stand there, against the lab."""

import hashlib

import pytest
import yaml

from tests.support.forges import PIPELINES, GitHub, GitLab
from tests.support.guests import add_vm, edit
from tests.support.reports import Comment
from tools.lab import furnish

TYPED = "$(touch typed) `touch typed` \"'\n/close @octocat"


@pytest.fixture(params=[GitHub, GitLab])
def forge(request, server, tmp_path):
    with request.param(server, tmp_path) as forge:
        forge.push(web={}, db={})
        yield forge


def test_a_reviewed_plan_is_applied_on_merge_and_drift_is_found(forge, server, tmp_path):
    furnish(server)
    add_vm(server, scsi1="local-lvm:1")
    add_vm(server, 102, "db")
    pull = forge.open(web={"guest_disks": {"scsi1": "absent"}, "guest_config": {"description": TYPED}})
    forge.push(db={"guest_config": {"cores": 2}})  # the main branch moves on, and is applied
    edit(server, 102, cores=2)

    pull.labels = ["other", "data-loss"]
    assert forge.plan(pull).code == 0
    assert set(Comment(pull.comments[-1]["body"]).under("Harm to data")) == {"web"}
    assert "1 to change" in pull.comments[-1]["body"]
    assert "$(touch typed)" in Comment(pull.comments[-1]["body"]).folded
    assert list(tmp_path.rglob("typed")) == []

    job = forge.apply(forge.merge(pull))
    assert job.code == 0, job.output
    assert "scsi1" not in server.config(101)

    edit(server, 102, cores=3)
    job = forge.drift()
    assert job.code == 2
    assert "cores: declared 2, found 3" in job.report


def test_a_plan_that_fails_its_gate_is_posted_and_never_applied(forge):
    (forge.folder / "bin/ansible-playbook").write_text('#!/bin/sh\necho "$@" | tee plan.json > plan.md\nexit 2\n')
    pull = forge.open()
    assert forge.plan(pull).code == 2
    assert "guest_plan_fail_on=data_loss" in pull.comments[-1]["body"]
    assert_refused(forge.apply(forge.merge(pull)), "no plan that passed")


def posted(forge, pull, by_bot=True, head=None, digest=None):
    """Put a plan on the pull request as the plan job would. Return the job's id."""
    job = next(forge.ids)
    forge.artifacts[job] = f"plan {job}"
    digest = digest or hashlib.sha256(forge.artifacts[job].encode()).hexdigest()
    forge.comment(pull, f"<!-- steady.proxmox {head or pull.head} {job} {digest} -->\n## Plan", by_bot)
    return job


@pytest.fixture
def shows_plan(forge):
    """Have ansible-playbook only print the plan that it is given."""
    (forge.folder / "bin/ansible-playbook").write_text('#!/bin/sh\necho "applying $(cat "${5#guest_plan_file=}")."\n')


@pytest.mark.usefixtures("shows_plan")
def test_the_last_plan_that_the_reviewers_saw_is_taken(forge):
    pull, other = forge.open(), forge.open()
    for _ in range(100):
        forge.comment(pull, "Looks good.", by_bot=False)
    posted(forge, pull)
    seen = posted(forge, pull)
    posted(forge, pull, head="0" * 40)
    posted(forge, pull, by_bot=False)
    others = posted(forge, other)
    commits = forge.merge(pull), forge.merge(other)
    posted(forge, pull)
    first_run = next(forge.ids)
    assert f"applying plan {seen}." in forge.apply(commits[0], first_run).output
    assert f"applying plan {others}." in forge.apply(commits[1]).output
    assert_refused(forge.apply(commits[0], first_run), "A later commit has been applied")


def assert_refused(job, words):
    assert job.code != 0
    assert words in job.output
    assert "applying" not in job.output


@pytest.mark.usefixtures("shows_plan")
def test_nothing_is_applied_without_a_plan_that_passed(forge):
    assert_refused(forge.apply(forge.push()), "was merged as this commit")
    assert_refused(forge.apply(forge.merge(forge.open())), "no plan that passed")

    failed = forge.open()
    posted(forge, failed)
    posted(forge, failed, digest="none")
    assert_refused(forge.apply(forge.merge(failed)), "no plan that passed")

    replaced = forge.open()
    forge.artifacts[posted(forge, replaced)] = "another plan"
    assert_refused(forge.apply(forge.merge(replaced)), "plan.json: FAILED")


@pytest.mark.parametrize("name", ["plan", "apply", "drift"])
def test_no_workflow_pastes_into_a_script_or_gives_the_managing_token_to_a_pull_request(name):
    text = (PIPELINES / f"github/{name}.yml").read_text()
    workflow = yaml.safe_load(text)
    assert [step for step in workflow["jobs"][name]["steps"] if "${{" in step.get("run", "")] == []
    assert "pull_request_target" not in workflow["on"]
    assert ("WRITE_TOKEN" in text) == (name == "apply")
