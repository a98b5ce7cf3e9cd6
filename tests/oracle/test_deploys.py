"""No deploy alerts: each of these is silent, and leaves no finding."""

from functools import partial

import pytest

from lambda_drift_emulator.cloud.callers import Caller
from tests.oracle.function import CONSOLE
from tests.oracle.settings import ALIAS, GRANT, RULE, SECRET, TRIGGER, URL, VARIABLE
from tests.oracle.stories import EVERY_WAIT, RELEASE, pipeline_for, watched

ATTACHED = {GRANT: True, TRIGGER: 1, ALIAS: 1, URL: "BUFFERED"}


def assert_silent(account):
    account.wait(EVERY_WAIT)
    assert (account.heard(), account.findings(), account.unverified()) == ([], {}, [])


@pytest.mark.parametrize("has_trail", [True, False], ids=["trail", "no trail"])
@pytest.mark.parametrize("operation", ["creation", "update", "canary", "rollback", "clean-up", "deletion"])
def test_a_stacks_operation_that_takes_longer_than_settle(operation, has_trail):
    account, _, stack = watched("stack", ATTACHED, is_deployed=operation != "creation", has_trail=has_trail)
    operate = {
        "creation": lambda slowly: stack.deploy(ATTACHED, slowly),
        "update": lambda slowly: stack.deploy({"code": 2, "timeout": 20, SECRET: 2}, slowly),
        "canary": lambda slowly: stack.shift_alias(2, slowly),
        "rollback": lambda slowly: stack.roll_back({"code": 2, "timeout": 20}, slowly),
        "clean-up": lambda slowly: stack.clean_up({GRANT: None, TRIGGER: None}, slowly),
        "deletion": stack.destroy,
    }[operation]
    operate(lambda: account.wait(minutes=70))
    assert_silent(account)


@pytest.mark.parametrize("at_first", [{}, {ALIAS: 1}], ids=["new alias", "same alias"])
def test_a_canary_of_a_stack_that_was_made_again_since_the_last_run(at_first):
    account, _, stack = watched("stack", at_first)
    stack.destroy()
    stack.deploy({ALIAS: 2})
    stack.shift_alias(3, lambda: account.wait(minutes=35))
    assert_silent(account)


@pytest.mark.parametrize("source", ["imported Terraform", "imported Pulumi"])
def test_an_apply_that_creates_a_function_and_is_then_imported(source):
    account, _, pipeline = watched(source, is_deployed=False)
    pipeline.deploy(ATTACHED, meanwhile=lambda: account.wait(minutes=2))
    assert_silent(account)


@pytest.mark.parametrize(
    ("source", "setting", "values"),
    [("imported Terraform", RULE, (None, "rate(1 day)")), ("imported Pulumi", "timeout", (20, 10))],
)
def test_a_deploy_that_the_next_takes_back_while_the_history_cannot_be_read(source, setting, values):
    account, _, pipeline = watched(source, {setting: values[-1]}, has_trail=False, config="schedule: 1h\n")
    account.wait(minutes=25 * 60)  # the function's record forgets its creation
    account.lookups = "throttled"
    for value in values:
        pipeline.deploy({setting: value})
    account.wait(minutes=3 * 60)
    account.lookups = "working"
    account.wait_for_run()
    assert_silent(account)


def test_preview_environments_that_come_and_go():
    account, _, _ = watched("imported Terraform")
    previews = [pipeline_for(account, "imported Terraform", f"preview-{number}") for number in range(3)]
    until_the_import = partial(account.wait, minutes=4)
    for changes in (ATTACHED, {"code": 2}):
        for preview in previews:
            preview.deploy(changes, until_the_import)
    for preview in previews:
        preview.destroy(until_the_import)
    assert_silent(account)


@pytest.mark.parametrize("change", [{"tracing": "Active"}, {"ephemeral_storage": 2048}], ids=lambda each: min(each))
def test_an_apply_of_a_setting_that_terraform_also_absorbs(change):
    account, _, terraform = watched("Terraform in S3")
    terraform.deploy(change)
    assert_silent(account)


@pytest.mark.parametrize(("source", "tool"), [("Terraform in S3", "terraform"), ("imported Pulumi", "pulumi")])
def test_an_apply_from_cloudshell(source, tool):
    account, _, pipeline = watched(source, via=f"cloudshell-{tool}")
    pipeline.deploy({"timeout": 20, "code": 2}, meanwhile=lambda: account.wait(minutes=1))
    assert_silent(account)


def test_destroying_the_last_state_under_a_glob():
    account, _, terraform = watched("Terraform in S3", ATTACHED)
    terraform.destroy()
    del account.objects[terraform.key]  # as deleting its workspace does
    assert_silent(account)


def test_a_trusted_deploy_that_moves_a_trigger_to_another_function():
    account, function, _ = watched("trusted script", {TRIGGER: 1})
    pipeline_for(account, "trusted script", "invoices").deploy()
    account.wait(minutes=20)
    account.write(RELEASE, "update_event_source_mapping", UUID=function.trigger_id, FunctionName="invoices")
    assert_silent(account)


def test_a_trusted_apply_that_makes_a_deleted_trigger_again_leaves_no_finding():
    account, function, terraform = watched("trusted Terraform in S3", {TRIGGER: 2})
    function.set(CONSOLE, {TRIGGER: None})
    account.wait(minutes=1)
    terraform.deploy()
    account.wait(EVERY_WAIT)
    assert account.findings() == {}


def test_applies_that_overwrite_an_edit_and_then_adopt_its_value_leave_no_finding():
    account, function, pulumi = watched("Pulumi in S3", {TRIGGER: 1})
    function.set(CONSOLE, {TRIGGER: 2})
    account.wait(minutes=1)
    account.events, account.lookup_lag = "lost", 14 * 60
    pulumi.deploy()
    pulumi.deploy({TRIGGER: 2})
    account.wait(EVERY_WAIT)
    assert account.findings() == {}


def test_a_missing_function_that_is_deployed_and_destroyed_between_two_runs_is_no_longer_missed():
    account, function, pulumi = watched("imported Pulumi", has_trail=False)
    function.delete(CONSOLE)
    account.wait_for_run()
    pulumi.deploy()
    pulumi.destroy()
    account.wait(EVERY_WAIT)
    assert (account.heard(), account.findings()) == (["opened function", "resolved function"], {})


def test_a_trusted_deploy_of_variables_just_before_somebody_changes_the_timeout():
    account, function, release = watched("trusted script")
    release.deploy({VARIABLE: "green"})
    function.set(CONSOLE, {"timeout": 30})
    account.wait(EVERY_WAIT)
    assert (account.heard(), account.findings()) == (["opened timeout"], {"timeout": ("open", "alice")})


@pytest.mark.parametrize("source", ["imported Pulumi", "Pulumi in S3"])
def test_a_deploy_of_an_encrypted_pulumi_value(source):
    account, _, pulumi = watched(source)
    pulumi.deploy({SECRET: 2}, meanwhile=lambda: account.wait(minutes=1))
    assert_silent(account)


def test_a_script_whose_earlier_writes_a_file_confirmed_waits_for_the_next_file():
    account, function, file = watched("imported file")
    file.deploy({"timeout": 20})
    account.wait(EVERY_WAIT)
    function.set(Caller("ci", via="boto3"), {"timeout": 30})
    account.wait(minutes=5)
    file.deploy({"timeout": 30})
    assert_silent(account)
