"""The waits, the alerts and every command follow the same rule, and say why."""

import io
import json

import pytest

from lambda_drift_handlers.runtime import logger
from tests.oracle.account import author_of
from tests.oracle.function import CLI, CONSOLE, SCRIPT
from tests.oracle.settings import ALIAS, CONCURRENCY, SECRET, TAG, VARIABLE
from tests.oracle.stories import EVERY_WAIT, watched


def outside_changes(account):
    return [(each["setting"], author_of(each), each["decision"]) for each in account.json("history")["changes"]]


def checked(account, *arguments):
    """Gives the exit code of `check`, each drifted setting's author, and the settings that were not checked."""
    result = account.command("check", *arguments, "--format", "json")
    [function] = json.loads(result.stdout)["functions"]
    drift = {each["setting"]: author_of(each) for each in function["drift"]}
    return result.exit_code, drift, [each["setting"] for each in function["not_checked"]]


# Waits


@pytest.mark.parametrize("source", ["imported Terraform", "Terraform in S3", "file in S3", "stack"])
def test_a_script_that_stops_a_function_is_heard_at_once(source):
    account, function, _ = watched(source)
    function.set(SCRIPT, {CONCURRENCY: 0})
    account.wait(seconds=45)
    assert account.heard() == ["opened reserved_concurrency"]


@pytest.mark.parametrize("source", ["imported Terraform", "Terraform in S3"])
def test_a_wait_ends_when_settle_says_also_before_the_next_run(source):
    account, function, terraform = watched(source, config="schedule: 1h\nsettle: 5m\n")
    function.set(terraform.caller, {"timeout": 20})  # and no state follows
    account.wait(minutes=4)
    assert account.findings() == {"timeout": ("settling", "ci")}
    account.wait(minutes=3)
    assert account.heard() == ["opened timeout"]


def test_a_wait_that_is_longer_than_a_queue_can_delay_ends_on_time_too():
    account, function, terraform = watched("imported Terraform", config="schedule: 2h\nsettle: 40m\n")
    function.set(terraform.caller, {"timeout": 20})
    account.wait(minutes=39)
    assert account.heard() == []
    account.wait(minutes=4)
    assert account.heard() == ["opened timeout"]


def test_a_wait_that_ends_between_runs_first_reads_the_newest_state():
    account, _, terraform = watched("Terraform in S3", config="schedule: 1h\nsettle: 5m\n")
    terraform.deploy({"timeout": 20}, meanwhile=lambda: account.wait(minutes=2))
    account.wait(minutes=70)
    assert (account.heard(), account.findings()) == ([], {})


def test_revert_is_held_up_only_by_a_wait_on_the_selected_settings():
    account, function, terraform = watched("imported Terraform")
    function.set(terraform.caller, {"timeout": 20})
    function.set(CONSOLE, {CONCURRENCY: 0})
    account.wait(minutes=1)
    assert account.command("revert", "--setting", CONCURRENCY, "--yes").exit_code == 0
    assert account.fleet.functions["orders"].reserved_concurrency is None

    held_up = account.command("revert", "--setting", "timeout", "--yes", may_fail=True)
    assert (held_up.exit_code, account.fleet.functions["orders"].latest["Timeout"]) == (2, 20)
    assert "--now" in held_up.output  # how to go ahead in an outage
    assert account.command("revert", "--now", "--setting", "timeout", "--yes").exit_code == 0
    assert account.fleet.functions["orders"].latest["Timeout"] == 10


# A deploy that overwrites a hand edit

OVERWRITERS = ["stack that sends everything", "imported Terraform", "Terraform in S3", "trusted script"]


@pytest.mark.parametrize("timeout", [10, 30], ids=["with the old value", "with a new value"])
@pytest.mark.parametrize("source", OVERWRITERS)
def test_a_deploy_that_overwrites_an_open_finding_says_so_once_and_names_both(source, timeout):
    account, function, pipeline = watched(source)
    function.set(CONSOLE, {"timeout": 20})
    account.wait(minutes=20)
    _overwrite(pipeline, timeout)
    account.wait(EVERY_WAIT)
    assert (account.heard(), account.findings()) == (["opened timeout", "resolved timeout"], {})
    _assert_names_both(account, pipeline)
    assert outside_changes(account) == [("timeout", "alice", "overwritten")]


@pytest.mark.parametrize("timeout", [10, 30], ids=["with the old value", "with a new value"])
@pytest.mark.parametrize("source", OVERWRITERS)
def test_a_deploy_that_overwrites_an_accepted_edit_says_so_once_and_names_both(source, timeout):
    account, function, pipeline = watched(source)
    function.set(CONSOLE, {"timeout": 20})
    account.wait(minutes=1)
    account.command("accept", "--function", "orders", "--reason", "Needed for the sale")
    account.wait(minutes=20)
    account.published.clear()
    _overwrite(pipeline, timeout)
    account.wait(EVERY_WAIT)
    assert (account.heard(), account.findings()) == (["overwritten timeout"], {})
    _assert_names_both(account, pipeline)


def _overwrite(pipeline, timeout):
    pipeline.deploy({"timeout": timeout, "memory_size": 512})
    if pipeline.function.live["timeout"] != timeout:  # a script writes only what it is told to
        pipeline.function.set(pipeline.caller, {"timeout": timeout})


def _assert_names_both(account, pipeline):
    email = account.published[-1]["email"]
    assert "overwr" in email.lower()
    assert "alice" in email
    assert f"{pipeline.caller.role}/" in email


@pytest.mark.parametrize(("source", "is_warned"), [("stack", True), ("imported Terraform", True), ("none", False)])
def test_accept_says_when_the_next_deploy_will_bring_the_declared_value_back(source, is_warned):
    account, function, _ = watched(source)
    function.set(CONSOLE, {"timeout": 20})
    account.wait(minutes=1)
    output = account.command("accept", "--function", "orders", "--reason", "Needed for the sale").output
    assert ("next deploy" in output) == is_warned


# check


def test_check_finds_code_that_was_uploaded_into_a_stacks_function():
    account, function, _ = watched("stack")
    assert checked(account, "stack:orders")[:2] == (0, {})
    function.set(CONSOLE, {"code": 2})
    account.wait(minutes=20)
    assert checked(account, "stack:orders")[:2] == (1, {"code": "alice"})


@pytest.mark.parametrize("source", ["imported Terraform", "Terraform in S3", "imported Pulumi"])
def test_check_finds_code_that_a_later_apply_copied_into_the_state(source):
    account, function, pipeline = watched(source)
    function.set(CONSOLE, {"code": 2})
    pipeline.deploy({"timeout": 20})
    account.wait(minutes=20)
    assert checked(account, pipeline.source)[:2] == (1, {"code": "alice"})


@pytest.mark.parametrize("source", ["imported Terraform", "Terraform in S3", "imported Pulumi"])
def test_check_finds_a_value_that_a_refresh_copied(source):
    account, function, pipeline = watched(source)
    function.set(CLI, {"memory_size": 2048})
    pipeline.refresh()
    account.wait(minutes=20)
    assert checked(account, pipeline.source)[:2] == (1, {"memory_size": "bob"})


@pytest.mark.parametrize("setting", [TAG, CONCURRENCY])
def test_check_finds_a_removal_that_a_refresh_copied(setting):
    account, function, terraform = watched("Terraform in S3", {CONCURRENCY: 5})
    function.set(CLI, {setting: None})
    terraform.refresh()
    account.wait(minutes=20)
    assert checked(account, terraform.source)[:2] == (1, {setting: "bob"})


def test_check_does_not_blame_a_secret_for_a_variable_that_was_edited_and_put_back():
    account, function, stack = watched("stack")
    function.set(CONSOLE, {VARIABLE: "red"})
    function.set(CONSOLE, {VARIABLE: "blue"})
    account.wait(minutes=20)
    exit_code, drift, not_checked = checked(account, stack.source)
    assert (exit_code, drift, SECRET in not_checked) == (0, {}, True)


def test_check_passes_what_the_deploy_itself_wrote():
    account, _, terraform = watched("Terraform in S3")
    terraform.deploy({"code": 2, "memory_size": 512, "tracing": "Active"})
    account.wait(minutes=20)
    exit_code, drift, not_checked = checked(account, terraform.source)
    assert (exit_code, drift) == (0, {})
    assert not {"code", "memory_size", "tracing"} & set(not_checked)


def test_check_does_not_pass_a_copied_value_while_the_history_is_denied():
    account, function, terraform = watched("Terraform in S3")
    function.set(CONSOLE, {"code": 2})
    terraform.refresh()
    account.wait(minutes=20)
    account.lookups = "denied"
    _, drift, not_checked = checked(account, terraform.source)
    assert (drift, "code" in not_checked) == ({}, True)


# findings, history, status and explain


@pytest.mark.parametrize("lookups", ["denied", "throttled"])
def test_findings_gives_no_all_clear_while_a_copied_edit_cannot_be_looked_up(lookups):
    account, function, terraform = watched("Terraform in S3", is_deployed=False, has_trail=False)
    terraform.deploy(None)
    function.set(CLI, {"memory_size": 2048})
    terraform.refresh()
    account.lookups = lookups
    account.wait(minutes=EVERY_WAIT)
    blind = account.command("findings")
    assert (blind.exit_code, "a hand edit can pass for a deploy" in " ".join(blind.output.split())) == (3, True)
    account.lookups = "working"
    account.wait(minutes=EVERY_WAIT)
    shown = account.json("findings")
    assert ([finding["setting"] for finding in shown["findings"]], shown["notes"]) == (["memory_size"], [])


@pytest.mark.parametrize("source", ["stack", "imported Terraform", "Terraform in S3", "Pulumi in S3", "trusted script"])
def test_history_lists_no_deploy_as_a_change_outside_a_deploy(source):
    account, _, pipeline = watched(source)
    pipeline.deploy({"code": 2, "timeout": 20, "tags.team": "search"}, meanwhile=lambda: account.wait(minutes=1))
    account.wait(EVERY_WAIT)
    assert outside_changes(account) == []


@pytest.mark.parametrize("source", ["stack", "Terraform in S3", "file in S3", "trusted script"])
def test_history_lists_neither_the_creation_nor_the_deletion_of_a_deployed_function(source):
    account, _, pipeline = watched(source, is_deployed=False)
    pipeline.deploy({CONCURRENCY: 5, "aliases": 1, "permissions": True})
    account.wait(EVERY_WAIT)
    pipeline.destroy()
    account.wait(EVERY_WAIT)
    assert (outside_changes(account), account.heard()) == ([], [])


def test_history_says_who_restored_a_value():
    account, function, _ = watched("stack")
    function.set(CONSOLE, {"timeout": 20})
    account.wait(minutes=1)
    function.set(CLI, {"timeout": 10})
    account.wait(EVERY_WAIT)
    assert outside_changes(account) == [("timeout", "alice", "restored")]
    assert "/bob/" in account.json("history")["changes"][0]["decided_by"]


def test_history_shows_a_revert_as_the_end_of_its_finding():
    account, function, _ = watched("stack")
    function.set(CONSOLE, {"timeout": 20})
    account.wait(minutes=1)
    assert account.command("revert", "--function", "orders", "--yes").exit_code == 0
    account.wait(EVERY_WAIT)
    [change] = account.json("history")["changes"]
    assert (change["setting"], author_of(change), bool(change["resolved_at"])) == ("timeout", "alice", True)
    assert "/operator/" in change["decided_by"]


def test_history_survives_two_late_events_for_one_finding_without_an_author():
    account, function, _ = watched("none")
    account.events, account.lookups = "very late", "denied"
    function.set(CONSOLE, {"timeout": 20})
    function.set(CLI, {"timeout": 30})
    account.wait(EVERY_WAIT)
    assert ("timeout", "bob", "open") in outside_changes(account)


def test_a_finding_that_never_alerted_sends_no_resolved_though_it_was_snoozed():
    account, _, terraform = watched("imported Terraform")

    def snooze():
        account.wait(minutes=1)
        account.command("snooze", "--function", "orders", "--until", "2027-06-01", "--reason", "Rolling out")

    terraform.deploy({"timeout": 20}, meanwhile=snooze)
    account.wait(EVERY_WAIT)
    assert (account.heard(), account.findings()) == ([], {})


@pytest.mark.parametrize(
    ("source", "at_risk"), [("imported Terraform", []), ("imported file", []), ("none", ["orders"])]
)
def test_status_advises_import_only_for_functions_that_are_not_imported(source, at_risk):
    account, _, _ = watched(source)
    account.wait(minutes=20)
    assert account.json("status")["targets"][0]["deploys_would_alert"] == at_risk


def test_a_findings_reason_is_in_its_json_in_the_log_and_in_explain():
    account, function, _ = watched("stack")
    stream = logger.registered_handler.setStream(log := io.StringIO())
    try:
        function.set(CONSOLE, {"timeout": 20})
        account.wait(minutes=1)
    finally:
        logger.registered_handler.setStream(stream)
    [finding] = account.json("findings")["findings"]
    assert finding["reason"] in [json.loads(line).get("reason") for line in log.getvalue().splitlines()]
    for selection in ([finding["id"]], ["--function", "orders", "--setting", "timeout"]):
        explanation = " ".join(account.command("explain", *selection).output.split())
        assert "wrote it outside a deploy" in finding["reason"] and "wrote it outside a deploy" in explanation
        assert all(part in explanation for part in ("stack:orders", "UpdateFunctionConfiguration", "alice"))


def test_check_names_who_put_an_alias_back_and_not_who_once_created_it_so():
    account, function, file = watched("file in S3", {ALIAS: 2})
    file.deploy({ALIAS: 1})
    function.set(SCRIPT, {ALIAS: 2})
    account.wait(minutes=5)
    assert checked(account, file.source)[1] == {"aliases.live.version": "carol"}


@pytest.mark.parametrize("source", ["imported Terraform", "trusted Terraform in S3"])
def test_check_names_no_deploy_as_the_author_of_a_variable_that_a_person_may_have_written(source):
    account, function, terraform = watched(source)
    terraform.deploy({VARIABLE: "green"})
    function.set(CONSOLE, {VARIABLE: "red", "timeout": 30})
    account.wait(minutes=5)
    assert checked(account, terraform.source)[1] == {VARIABLE: None, "timeout": "alice"}
