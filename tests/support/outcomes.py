"""The rhythm that every behaviour is held to."""


def sent(sim):
    """The writes since the log was cleared, as (last part of the path, parameters without the digest)."""
    return [
        (write.path.rpartition("/")[2], {name: value for name, value in write.params.items() if name != "digest"})
        for write in sim.writes
    ]


def converges(run, module, checker="auditor", **arguments):
    """Check, apply, apply again. Returns the real run's result, with its writes as `sent`."""
    sim = run.sim
    sim.clear_requests()
    plan = run(module, **{**arguments, "check": True, "who": checker})
    assert (plan["changed"], sim.writes) == (True, [])
    result = run(module, **arguments)
    assert (result["changed"], result["diff"], result["pending"]) == (True, plan["diff"], plan["pending"])
    writes = sent(sim)
    sim.clear_requests()
    assert (run(module, **arguments)["changed"], sim.writes) == (False, [])
    return {**result, "sent": writes}


def is_settled(run, module, **arguments):
    run.sim.clear_requests()
    result = run(module, **arguments)
    return not result["changed"] and run.sim.writes == []


def refusal(run, module, **arguments):
    """The message of a refusal that check mode and the real run both give before any write."""
    run.sim.clear_requests()
    checked, real = (
        run.attempt(module, **{**arguments, "check": True, "who": "auditor"}),
        run.attempt(module, **arguments),
    )
    assert (checked.get("failed"), real.get("failed"), run.sim.writes) == (True, True, []), real
    assert checked["msg"] == real["msg"]
    return real["msg"]
