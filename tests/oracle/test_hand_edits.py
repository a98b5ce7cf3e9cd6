"""No hand edit hides behind a deploy: each of these ends as an open finding, with its author."""

import pytest

from lambda_drift_emulator.cloud.callers import Caller
from tests.oracle.function import CLI, CONSOLE, SCRIPT
from tests.oracle.settings import EXTRA_VARIABLE, RULE, TRIGGER, USUAL, VARIABLE
from tests.oracle.stories import EVERY_WAIT, pipeline_for, watched

STATES = ["imported Terraform", "Terraform in S3", "imported Pulumi", "Pulumi in S3"]


def test_code_uploaded_between_a_stacks_creation_and_the_next_run():
    account, function, stack = watched("stack", is_deployed=False)
    stack.deploy(meanwhile=lambda: account.wait(minutes=1))
    account.wait(minutes=2)
    function.set(CONSOLE, {"code": 2})
    account.wait(EVERY_WAIT)
    assert account.findings() == {"code": ("open", "alice")}


@pytest.mark.parametrize("source", STATES)
def test_uploaded_code_that_an_apply_without_changes_copies_into_the_state(source):
    account, function, pipeline = watched(source)
    pipeline.apply({"code": 2})
    account.wait(1)
    function.set(CONSOLE, {"code": 3})
    account.wait(1)
    pipeline.deploy()
    account.wait(EVERY_WAIT)
    assert account.findings() == {"code": ("open", "alice")}
    assert account.heard() == ["opened code"]


@pytest.mark.parametrize("source", STATES)
def test_a_deleted_function_that_a_refresh_drops_from_the_state(source):
    account, function, pipeline = watched(source)
    function.delete(CONSOLE)
    account.wait(1)
    pipeline.refresh()
    account.wait(EVERY_WAIT)
    assert account.findings() == {"function": ("open", "alice")}
    assert account.heard() == ["opened function"]


@pytest.mark.parametrize("source", STATES)
def test_a_deleted_trigger_whose_event_is_lost_and_that_a_refresh_drops_from_the_state(source):
    account, function, pipeline = watched(source, {TRIGGER: 1})
    account.events = "lost"
    function.set(CONSOLE, {TRIGGER: None})
    pipeline.refresh()
    account.wait(EVERY_WAIT)
    assert account.findings() == {"event_sources.sqs:jobs": ("open", "alice")}


@pytest.mark.parametrize("source", STATES)
def test_a_role_that_a_script_swaps_and_a_refresh_copies(source):
    account, function, pipeline = watched(source)
    function.set(SCRIPT, {"role": "admin"})
    account.wait(1)
    pipeline.refresh()
    account.wait(EVERY_WAIT)
    assert account.findings() == {"role": ("open", "carol")}


@pytest.mark.parametrize("source", ["stack", "imported Terraform", "Pulumi in S3", "trusted script"])
def test_a_function_that_is_made_by_hand_just_after_a_deploy_has_deleted_it(source):
    account, function, pipeline = watched(source)
    pipeline.destroy()
    function.create(CONSOLE, USUAL)
    account.wait(EVERY_WAIT)
    assert account.findings() == {"function": ("open", "alice")}


@pytest.mark.parametrize("has_trail", [True, False], ids=["trail", "no trail"])
@pytest.mark.parametrize("source", ["trusted script", "Terraform in S3", "imported Pulumi"])
@pytest.mark.parametrize("schedule", ["rate(1 day)", None], ids=["changed", "deleted"])
def test_a_new_rule_that_is_edited_before_any_reading(source, schedule, has_trail):
    account, function, pipeline = watched(source, has_trail=has_trail)
    pipeline.deploy({RULE: "rate(1 hour)"})
    function.set(CONSOLE, {RULE: schedule})
    account.wait(EVERY_WAIT)
    assert account.findings() == {"event_rules.orders" + (".schedule" if schedule else ""): ("open", "alice")}
    assert "rate(1 hour)" in str(account.json("findings")["findings"][0]["desired"])


@pytest.mark.parametrize(
    ("trigger", "setting"),
    [({TRIGGER: 1}, "event_sources.sqs:jobs"), ({RULE: "rate(1 hour)"}, "event_rules.orders")],
    ids=["queue", "rule"],
)
def test_a_creation_is_not_credited_with_a_trigger_that_outlives_an_earlier_function(trigger, setting):
    account, function, release = watched("trusted script")
    account.events, account.lookups = "lost", "denied"
    function.set(CONSOLE, trigger)
    account.events = "on time"
    release.destroy()
    release.deploy()
    account.wait(EVERY_WAIT)
    assert account.findings() == {setting: ("open", None)}
    account.lookups = "working"
    account.wait(EVERY_WAIT)
    assert account.findings() == {setting: ("open", "alice")}


@pytest.mark.parametrize("has_trail", [True, False], ids=["trail", "no trail"])
def test_code_uploaded_through_cloud_control_while_the_stack_is_at_rest(has_trail):
    account, function, stack = watched("stack", has_trail=has_trail)
    stack.deploy({"code": 2})
    account.wait(EVERY_WAIT)
    function.set(Caller("erin", via="cloudformation"), {"code": 3})
    account.wait(EVERY_WAIT)
    assert account.findings() == {"code": ("open", "erin")}
    assert "at rest" in account.json("findings")["findings"][0]["reason"]


def test_a_deploy_that_is_undone_and_refreshed_while_the_history_cannot_be_read():
    account, function, pulumi = watched("imported Pulumi", {TRIGGER: 1}, has_trail=False)
    account.lookups = "throttled"
    pulumi.deploy({TRIGGER: 2})
    function.set(CONSOLE, {TRIGGER: 1})
    pulumi.refresh()
    account.wait(EVERY_WAIT)
    account.lookups = "working"
    account.wait(EVERY_WAIT)
    assert account.findings() == {"event_sources.sqs:jobs.batch_size": ("open", "alice")}


def test_an_edit_that_one_person_undoes_unheard_and_another_makes_again():
    account, function, _ = watched("none", {TRIGGER: 1})
    function.set(CONSOLE, {TRIGGER: 2})
    account.wait(minutes=1)
    account.events = "lost"
    function.set(CLI, {TRIGGER: 1})
    account.events = "on time"
    function.set(SCRIPT, {TRIGGER: 2})
    account.wait(EVERY_WAIT)
    assert account.findings() == {"event_sources.sqs:jobs.batch_size": ("open", "carol")}


def test_an_edit_that_is_undone_and_made_again_unheard_behind_a_later_write_and_slow_lookups():
    account, function, _ = watched("none", {"timeout": 3})
    function.set(CONSOLE, {"timeout": 60})
    account.events, account.lookups = "lost", "slow"
    function.set(CLI, {"timeout": 3})
    function.set(SCRIPT, {"timeout": 60})
    function.set(SCRIPT, {EXTRA_VARIABLE: None})
    account.wait_for_run()
    account.events, account.lookups = "on time", "working"
    account.wait(EVERY_WAIT)
    assert account.findings() == {"timeout": ("open", "carol")}


def test_code_uploaded_after_a_stacks_update_with_no_trail_and_a_throttled_lookup():
    account, function, stack = watched("stack", has_trail=False)
    stack.deploy({"code": 2})
    function.set(CONSOLE, {"code": 3})
    account.lookups = "throttled"
    account.wait_for_run()
    assert "code" in (*account.findings(), *account.unverified())
    account.lookups = "working"
    account.wait(EVERY_WAIT)
    assert account.findings() == {"code": ("open", "alice")}


def test_code_uploaded_after_a_stacks_update_with_no_trail_and_behind_1500_other_updates():
    account, function, stack = watched("stack", has_trail=False, config="exclude: {names: [busy]}\nschedule: 2h\n")
    busy = pipeline_for(account, "none", "busy")
    others = [pipeline_for(account, "stack", f"other-{number}") for number in range(6)]
    for pipeline in (busy, *others):
        pipeline.deploy()
    account.wait_for_run()
    for pipeline in (stack, *others):  # too many functions to look each of them up by name
        pipeline.deploy({"code": 2})
    function.set(CONSOLE, {"code": 3})
    for _ in range(1500):
        busy.function.set(busy.caller, {"code": 1})
    account.wait_for_run()
    assert "code" in (*account.findings(), *account.unverified())
    account.wait_for_run()
    account.wait_for_run()
    assert account.findings() == {"code": ("open", "alice")}


def test_status_shows_a_value_that_could_not_be_verified_until_the_history_answers():
    account, function, stack = watched("stack", has_trail=False)
    account.lookups = "denied"
    stack.deploy({"code": 2})
    function.set(CONSOLE, {"code": 3})
    account.wait(EVERY_WAIT)
    assert "code" in account.unverified()
    assert "unverified" in account.command("status").output.lower()
    account.lookups = "working"
    account.wait(EVERY_WAIT)
    assert (account.findings(), account.unverified()) == ({"code": ("open", "alice")}, [])
    assert "unverified" not in account.command("status").output.lower()


@pytest.mark.parametrize("events", ["on time", "lost"])
def test_an_edited_variable_behind_a_trusted_change_of_the_memory(events):
    account, function, release = watched("trusted script")
    account.events = events
    function.set(CONSOLE, {VARIABLE: "red"})
    account.events = "on time"
    release.deploy({"memory_size": 512})
    account.wait(EVERY_WAIT)
    assert account.findings() == {VARIABLE: ("open", "alice")}


@pytest.mark.parametrize("events", ["on time", "lost"])
def test_an_edited_variable_that_a_trusted_role_writes_back(events):
    account, function, release = watched("trusted script")
    account.events = events
    function.set(CONSOLE, {VARIABLE: "red"})
    account.events = "on time"
    release.deploy({EXTRA_VARIABLE: "on"})
    account.wait(EVERY_WAIT)
    assert account.findings()[VARIABLE] == ("open", "alice")
