import json
from datetime import timedelta
from types import SimpleNamespace

import pytest

from lambda_drift.core.cloudtrail.ledger import Ledger
from lambda_drift.core.settings.reads import QUICK_READS
from lambda_drift.services.lambda_.reader import Reader, Request
from lambda_drift.workflows.monitoring.evidence import Evidence
from lambda_drift.workflows.monitoring.observer import Observer
from lambda_drift.workflows.sources.followed_stacks import Stacks
from lambda_drift_emulator.cloud import Fault
from tests.workflows.monitoring.world import HOME, ROLE, SLACK


def test_the_first_run_adopts_and_sends_one_summary_and_the_next_is_silent(world):
    for name in ("orders", "billing"):
        world.cloud.add_function(name)
    world.laptop.create_function_url_config(FunctionName="orders", AuthType="NONE")
    world.laptop.add_permission(FunctionName="billing", StatementId="s", Action="lambda:*", Principal="999988887777")
    pin = {"UpdateRuntimeOn": "Manual", "RuntimeVersionArn": f"arn:aws:lambda:us-east-1::runtime:{'a' * 64}"}
    world.laptop.put_runtime_management_config(FunctionName="billing", **pin)
    world.run()
    [summary] = world.messages()
    assert summary["title"] == "Now watching 2 functions in 123456789012/us-east-1"
    for risk in ("orders: the URL", "another account, 999988887777", "billing: the runtime is pinned"):
        assert risk in json.dumps(summary)
    world.run()
    assert world.heard() == []


def test_a_finding_alerts_when_it_opens_changes_and_resolves_and_never_between(world):
    world.start("orders")
    for size, expected in ((1024, "opened"), (1024, None), (2048, "changed"), (512, "resolved"), (512, None)):
        world.edit(world.laptop, EphemeralStorage={"Size": size})
        world.run()
        assert world.heard() == ([f"{expected} orders ephemeral_storage"] if expected else [])


def test_runtime_management_changed_by_hand_reaches_slack(world, slack):
    world.start("orders", config=SLACK)
    world.laptop.put_runtime_management_config(FunctionName="orders", UpdateRuntimeOn="FunctionUpdate")
    world.run()
    text = json.dumps(slack.messages[-1]["blocks"])
    for part in ("orders", HOME.account, HOME.region, "runtime_management.mode", "Auto", "FunctionUpdate", "Medium"):
        assert part in text


def test_a_function_that_appears_or_disappears_is_a_finding(world):
    world.start("orders")
    world.laptop.delete_function(FunctionName="orders")
    world.laptop.create_function(
        FunctionName="stray", Runtime="python3.13", Handler="a.b", Role=ROLE, Code={"ZipFile": b"x"}
    )
    world.run()
    assert {each["finding"]["function"]["name"]: each["finding"]["live"] for each in world.alerts()} == {
        "orders": None,
        "stray": "present",
    }
    world.laptop.delete_function(FunctionName="stray")
    world.cloud.add_function("orders")
    world.run()
    assert world.heard() == ["resolved orders function", "resolved stray function"]
    world.run(minutes=25 * 60)
    assert set(world.monitor.store.fleet(HOME)) == {"orders"}


@pytest.mark.parametrize("kind", ["denied", "throttled", "broken", "environment-error", "updating"])
def test_a_failed_read_neither_opens_nor_resolves(world, kind):
    world.start("orders", Environment={"Variables": {"A": "1"}})
    world.edit(world.laptop, Variables={"A": "2"})
    world.run()
    assert world.heard() == ["opened orders environment.A"]
    world.edit(world.laptop, Variables={"A": "1", "B": "1"})
    world.cloud.faults.append(Fault(kind))
    world.run()
    assert world.heard() == []
    assert world.states() == {"environment.A": "open"}
    assert not world.json("status", exit_code=3)["healthy"]
    world.cloud.faults.clear()
    world.run()
    assert world.heard() == ["opened orders environment.B", "resolved orders environment.A"]
    assert world.json("status")["healthy"]


def test_what_could_not_be_read_at_adoption_is_adopted_when_it_can(world):
    world.cloud.add_function("orders")
    world.laptop.add_permission(FunctionName="orders", StatementId="s", Action="lambda:*", Principal=HOME.account)
    world.cloud.faults.append(Fault("denied", "GetPolicy"))
    world.run()
    assert "allow lambda:GetPolicy" in json.dumps(world.messages())
    world.cloud.faults.clear()
    world.run()
    assert world.heard() == []
    world.laptop.remove_permission(FunctionName="orders", StatementId="s")
    world.run()
    assert world.heard() == ['opened orders permissions."123456789012 *"']


def test_a_blind_or_dead_monitor_shows_in_its_metrics(world, capsys):
    def metrics():
        lines = [json.loads(line) for line in capsys.readouterr().out.splitlines() if '"_aws"' in line]
        return {name: line[name][0] for line in lines for name in ("Unchecked", "CompletedRuns") if name in line}

    world.start("orders")
    world.run()
    assert metrics() == {"Unchecked": 0, "CompletedRuns": 1}
    world.cloud.faults.append(Fault("denied", "ListFunctions"))
    world.run()
    world.run()
    assert metrics() == {"Unchecked": 1, "CompletedRuns": 0}
    assert "allow lambda:ListFunctions" in world.cli("findings", exit_code=3).stdout
    world.cloud.faults.clear()
    world.run()
    world.clock.advance(hours=2)
    assert "no complete run since" in world.cli("status", exit_code=3).stdout


def test_a_large_fleet_is_read_whole_in_turns_and_its_listing_on_every_run(world):
    names = [f"fn-{n:03}" for n in range(120)]
    world.start(*names, config="full_read: 1h")
    world.cloud.lookup_enabled = False
    world.edit(world.laptop, "fn-119", Timeout=9)
    world.laptop.put_function_recursion_config(FunctionName="fn-118", RecursiveLoop="Allow")
    world.lambda_calls()
    world.run()
    assert world.heard() == ["opened fn-119 timeout"]
    assert world.lambda_calls()["GetFunctionRecursionConfig"] == 120 / 4 + 1
    for _ in range(3):
        world.run()
    assert world.heard() == ["opened fn-118 recursive_loop"]
    status = world.json("status", exit_code=3)
    assert status["targets"][0]["full_read_seconds"] == 3600
    assert [check["check"] for check in status["checks"] if check["status"] == "failed"] == [f"Lookups in {HOME}"]


def test_a_run_stops_at_its_deadline_and_the_next_takes_up(world):
    for n in range(12):
        world.cloud.add_function(f"fn-{n:02}")
    begun = []

    def run_out_of_time_at_the_ninth(**_):
        """Four are read at a time, so the first four are done by then."""
        begun.append(None)
        if len(begun) == 9:
            world.clock.advance(minutes=14, seconds=30)

    def unread_after_a_run():
        begun.clear()
        world.run()
        return sum(each.last_known.full_read_at is None for each in world.monitor.store.fleet(HOME).values())

    client = world.monitor.session.api(HOME, "sweep").client
    client.meta.events.register("before-call.lambda.ListAliases", run_out_of_time_at_the_ninth)
    assert 0 < unread_after_a_run() < 12
    assert world.heard() == []
    unread_after_a_run()
    assert unread_after_a_run() == 0
    assert world.heard() == ["adoption"]


def test_excluded_functions_are_silent_and_adopted_when_the_rule_goes(world):
    world.cloud.add_function("scratch-1")
    world.cloud.add_function("lab", Tags={"drift": "off"})
    world.start("orders", config="exclude: {names: [scratch-*], tags: {drift: 'off'}}")
    for name in ("scratch-1", "lab"):
        world.edit(world.console, name, Timeout=9)
    world.events()
    world.run()
    assert world.heard() == []
    world.configure("")
    world.run()
    assert world.heard() == []
    for name in ("scratch-1", "lab"):
        world.edit(world.console, name, Timeout=10)
    world.run()
    assert world.heard() == ["opened lab timeout", "opened scratch-1 timeout"]


def test_hiding_a_function_with_a_tag_is_announced(world):
    world.start("orders", config="exclude: {tags: {drift: 'off'}}")
    world.console.tag_resource(Resource=HOME.function("orders").arn, Tags={"drift": "off"})
    world.edit(world.console, Role=ROLE)
    world.run()
    assert world.heard() == ["excluded"]


def test_an_ignore_rule_holds_until_its_end(world):
    until = world.clock.now().date().replace(year=world.clock.now().year + 1, day=1)
    world.start("orders", config=f"ignore: [{{settings: [timeout], reason: tuning, until: {until}}}]")
    world.edit(world.console, Timeout=9)
    world.run()
    assert world.heard() == []
    assert world.run_audit({})["summary"]["ignored"] == 1
    world.run(minutes=370 * 24 * 60)
    assert world.settled()[0] == ["opened orders timeout"]


def test_a_whole_organisation_with_one_account_out_of_reach(world):
    organizations = world.cloud.client("organizations")
    organizations.create_organization()
    member = organizations.create_account(AccountName="a", Email="a@example.com")["CreateAccountStatus"]["AccountId"]
    world.cloud.add_function("orders", account=member, region="eu-west-1")
    world.start("orders", config="accounts: [organization]\nregions: [us-east-1, eu-west-1]")
    abroad = world.cloud.client("lambda", "alice", member, "eu-west-1", via="console")
    world.edit(abroad, Timeout=9)
    world.events()
    [alert] = world.alerts()
    assert (alert["finding"]["function"]["account"], alert["finding"]["function"]["region"]) == (member, "eu-west-1")

    joined = organizations.create_account(AccountName="b", Email="b@example.com")["CreateAccountStatus"]["AccountId"]
    world.cloud.faults.append(Fault("denied", "AssumeRole", service="sts"))
    world.configure(world.config + "\nsettle: 19m")  # a new container, with no session to go on with
    world.edit(abroad, Timeout=3)
    world.edit(world.console, Timeout=7)
    world.run()
    assert world.heard() == ["opened orders timeout"]
    problems = " ".join(world.json("status", exit_code=3)["problems"])
    assert f"{joined}/eu-west-1: Nothing can be read: AssumeRole was denied; allow sts:AssumeRole" in problems
    assert len(world.run_audit({})["unreachable"]) == 4


def test_readings_that_waited_behind_a_slow_lookup_share_the_next_one(world):
    names = [f"fn-{n:02}" for n in range(20)]
    world.start(*names)
    for name in names:
        world.edit(world.console, name, Timeout=9)
    monitor, deadline = world.monitor, world.clock.now() + timedelta(minutes=10)
    reader = Reader(monitor.session.api(HOME), monitor.keyring, world.clock)
    waiting = SimpleNamespace(read_all=lambda *arguments: readings)
    readings = [reader.read(Request(name, QUICK_READS)) for name in names]
    world.clock.advance(seconds=8)
    world.cloud.calls.clear()
    evidence = Evidence(monitor, Stacks(monitor, HOME, False, deadline), Ledger(), frozenset())
    Observer(monitor, evidence).observe(waiting, dict.fromkeys(names, QUICK_READS))
    assert all(world.states(name) == {"timeout": "open"} for name in names)
    assert world.cloud.calls["monitor", "cloudtrail", "LookupEvents"] < 5
