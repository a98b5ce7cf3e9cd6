"""The journal's verdicts, held against a full read's. The history lags, loses writes and fails."""

import json
from collections import Counter
from itertools import product
from os import environ
from pathlib import Path
from random import Random

import pytest

from lambda_drift.core.runs import planning
from lambda_drift.services.lambda_.reader import Reader
from lambda_drift.workflows.commands.journal import JournalReader
from lambda_drift_emulator.cloud.callers import Caller
from lambda_drift_emulator.cloud.wire import Refusal
from lambda_drift_handlers import audit
from tests.oracle.account import Account

ALICE = Caller("alice", via="console")
SEEDS = range(int(environ.get("JOURNAL_SEEDS", "6")))
CREATION = {"Runtime": "python3.13", "Handler": "a.b", "Role": "arn:aws:iam::123456789012:role/app"}
CODE = {"S3Bucket": "code", "S3Key": "1.zip"}
GRANT = {"StatementId": "open", "Action": "lambda:InvokeFunction", "Principal": "*"}
URL = "create_function_url_config", {"AuthType": "NONE"}
EDITS = [
    URL,
    ("create_function_url_config", {"Qualifier": "live", "AuthType": "AWS_IAM"}),
    ("delete_function_url_config", {}),
    ("add_permission", GRANT),
    ("add_permission", GRANT | {"Qualifier": "1"}),
    ("remove_permission", {"StatementId": "open"}),
    ("create_alias", {"Name": "live", "FunctionVersion": "1"}),
    ("update_alias", {"Name": "live", "FunctionVersion": "1", "Description": "moved"}),
    ("delete_alias", {"Name": "live"}),
    ("put_function_event_invoke_config", {"MaximumRetryAttempts": 0}),
    ("put_provisioned_concurrency_config", {"Qualifier": "live", "ProvisionedConcurrentExecutions": 2}),
    ("put_runtime_management_config", {"UpdateRuntimeOn": "FunctionUpdate"}),
    ("put_function_recursion_config", {"RecursiveLoop": "Allow"}),
    ("put_function_concurrency", {"ReservedConcurrentExecutions": 0}),
    ("update_function_configuration", {"Timeout": 99}),
    ("delete_function", {}),
    ("create_function", CREATION | {"Code": CODE}),
]


class Fleet(Account):
    """No trail logs here, so the history is all that tells of a write."""

    def __init__(self, functions, config=""):
        super().__init__(f"watch: []\n{config}", has_trail=False)
        self.calls, self.names = Counter(), [f"fn-{number:03}" for number in range(functions)]
        for name in self.names:
            self.answer("lambda", "create_function", CREATION | {"FunctionName": name, "Code": CODE, "Publish": True})
        Path("lambda-drift.yaml").write_text("watch: []")

    def answer(self, service, method, request):
        self.calls[method] += 1
        return super().answer(service, method, request)

    def edit(self, name, method, request):
        self.write(ALICE, method, FunctionName=name, **request)

    def edit_at_random(self, dice, count):
        for _ in range(count):
            try:
                self.edit(dice.choice(self.names[:6]), *dice.choice(EDITS))
            except Refusal:
                continue

    def report(self, *arguments):
        self.calls.clear()
        self.command(*arguments, "-o", "report.json")
        return json.loads(Path("report.json").read_text())

    def verdicts(self, *arguments):
        return {
            function["name"]: (function["status"], [(drift["setting"], drift["live"]) for drift in function["drift"]])
            for function in self.report(*arguments)["functions"]
        }

    def open_findings(self):
        findings = self.json("findings")["findings"]
        return {(found["function"]["name"], found["setting"]) for found in findings if found["state"] == "open"}

    def target(self):
        return self.json("status")["targets"][0]


@pytest.fixture
def snapshot():
    account = Fleet(20)
    account.command("snapshot", "-o", "desired.yaml")
    account.clock.sleep(60)
    return account


@pytest.mark.parametrize("seed", SEEDS)
def test_check_by_the_journal_gives_a_full_reads_verdicts(seed):
    account, dice = Fleet(20), Random(seed)
    account.edit_at_random(dice, 25)
    account.command("snapshot", "-o", "desired.yaml")
    for lookups in ("working", dice.choice(["denied", "throttled", "slow"]), "working"):
        account.edit_at_random(dice, 12)
        account.lookups, account.lookup_lag = lookups, dice.choice([0, 180, 840])
        account.clock.sleep(15 * 60)  # what is newer than this is blind, and the report says so
        assert account.verdicts("check", "desired.yaml", "--journal") == account.verdicts("check", "desired.yaml")


def test_check_reads_only_what_the_history_names_and_says_until_when_that_holds(snapshot):
    snapshot.edit("fn-003", *URL)
    snapshot.clock.sleep(3600)
    report = snapshot.report("check", "desired.yaml", "--journal")
    assert (snapshot.calls["list_function_url_configs"], snapshot.calls["get_policy"]) == (1, 0)
    [edited] = [function for function in report["functions"] if function["drift"]]
    assert (edited["name"], "/alice/" in edited["drift"][0]["changed_by"]["principal"]) == ("fn-003", True)
    assert all(function["read_at"] < function["vouched_until"] < report["at"] for function in report["functions"])
    assert "shows no other write until" in snapshot.command("check", "desired.yaml", "--journal").output


def test_a_long_read_does_not_search_again_for_an_author_that_the_journal_has_found(snapshot, monkeypatch):
    snapshot.edit("fn-002", "add_permission", GRANT)  # so that the journal searches for removals too
    snapshot.command("snapshot", "-o", "with-a-grant.yaml")
    snapshot.clock.sleep(60)
    snapshot.edit("fn-003", "add_permission", GRANT)
    snapshot.clock.sleep(3600)
    snapshot.report("check", "with-a-grant.yaml", "--journal")
    lookups_when_brief, read_all = snapshot.calls["lookup_events"], JournalReader.read_all

    def read_for_minutes(*arguments):
        yield from read_all(*arguments)
        snapshot.clock.sleep(120)

    monkeypatch.setattr(JournalReader, "read_all", read_for_minutes)
    report = snapshot.report("check", "with-a-grant.yaml", "--journal")
    [grant] = [drift for function in report["functions"] for drift in function["drift"]]
    assert "/alice/" in grant["changed_by"]["principal"]
    assert snapshot.calls["lookup_events"] == lookups_when_brief


def test_a_large_check_looks_for_authors_while_its_last_functions_are_still_being_read(monkeypatch):
    account = Fleet(100)
    account.command("snapshot", "-o", "desired.yaml")
    account.clock.sleep(60)
    account.edit("fn-003", "update_function_configuration", {"Timeout": 99})
    account.clock.sleep(3600)
    read_all, lookups_by_the_last_reading = Reader.read_all, []

    def read_in_order(*arguments):
        yield from sorted(read_all(*arguments), key=lambda live: live.function.name)
        lookups_by_the_last_reading.append(account.calls["lookup_events"])

    monkeypatch.setattr(Reader, "read_all", read_in_order)
    report = account.report("check", "desired.yaml")
    [timeout] = [drift for function in report["functions"] for drift in function["drift"]]
    assert "/alice/" in timeout["changed_by"]["principal"]
    assert lookups_by_the_last_reading == [account.calls["lookup_events"]] != [0]
    account.report("check", "desired.yaml", "--quick")
    assert account.calls["lookup_events"] == 0


def test_a_failed_lookup_vouches_for_no_snapshot_however_fresh(snapshot):
    snapshot.edit("fn-003", *URL)
    snapshot.lookups = "denied"
    report = snapshot.report("check", "desired.yaml", "--journal")
    assert (report["summary"]["drifted"], {function["read_at"] for function in report["functions"]}) == (1, {None})
    assert "--journal read more, since LookupEvents was denied" in report["notes"][0]


def test_a_value_that_somebody_typed_into_the_snapshot_is_no_reading(snapshot):
    file = Path("desired.yaml")
    file.write_text(file.read_text().replace("recursive_loop: Terminate", "recursive_loop: Allow", 1))
    assert snapshot.verdicts("check", "desired.yaml", "--journal")["fn-000"][0] == "drifted"
    assert snapshot.calls["get_function_recursion_config"] == 1


def test_a_few_functions_are_read_since_that_is_quicker(snapshot):
    report = snapshot.report("check", "desired.yaml", "--journal", "--function", "fn-00[12]")
    assert (snapshot.calls["lookup_events"], "lookups would take longer" in report["notes"][0]) == (0, True)


@pytest.fixture
def monitored():
    account = Fleet(120)
    account.start_monitor()
    account.wait(minutes=30)
    return account


def calls_of_a_run(account):
    account.calls.clear()
    account.wait_for_run()
    return account.calls


def test_a_run_finds_what_the_history_names_and_then_leaves_the_finding_alone(monitored):
    at_rest = calls_of_a_run(monitored).copy()
    for name in monitored.names[::2]:
        monitored.edit(name, *URL)
    monitored.wait(minutes=4)
    monitored.wait_for_run()
    assert monitored.open_findings() == {(name, "urls.$LATEST") for name in monitored.names[::2]}
    assert calls_of_a_run(monitored)["get_function"] == at_rest["get_function"] < 30
    monitored.lookups = "denied"
    assert calls_of_a_run(monitored)["list_function_url_configs"] >= 60


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_the_monitors_findings_come_to_be_a_full_reads(monitored, seed):
    dice = Random(seed)
    for lookups in ("working", dice.choice(["denied", "throttled", "slow"]), "working"):
        monitored.lookups = lookups
        monitored.edit_at_random(dice, 12)
        monitored.wait(minutes=dice.choice([5, 20]))
    monitored.wait(minutes=35)
    full_read = monitored.verdicts("check")
    existing = {name for name, (status, _) in full_read.items() if status != "missing"}
    drift = {(name, setting) for name, (_, drift) in full_read.items() for setting, _ in drift}
    assert {found for found in monitored.open_findings() if found[0] in existing} == drift
    assert monitored.verdicts("check", "--journal") == full_read


def test_a_change_that_the_history_lost_is_found_by_the_rolling_read_and_ends_the_trust(monitored):
    assert monitored.target()["journal_vouched_until"]
    monitored.answer("lambda", URL[0], URL[1] | {"FunctionName": "fn-100"})
    monitored.wait(minutes=3 * 60)
    assert monitored.open_findings() == {("fn-100", "urls.$LATEST")}
    assert (monitored.target()["journal_misses"], monitored.target()["journal_vouched_until"]) == (1, None)
    assert "missed 1 change, the last in fn-100" in monitored.command("status").output
    monitored.answer("lambda", URL[0], URL[1] | {"FunctionName": "fn-101"})
    report = monitored.report("check", "--journal")
    assert (report["summary"]["drifted"], "has lately missed a change" in report["notes"][0]) == (2, True)


@pytest.mark.parametrize("full_read", ["24h", "7d"])
def test_no_reading_from_before_a_long_outage_is_vouched_for(full_read):
    account = Fleet(120, f"full_read: {full_read}")
    account.start_monitor()
    account.wait(minutes=30)
    account.edit("fn-100", *URL)
    account.clock.sleep(23 * 3600)  # further back than a run searches
    account.next_run_at = account.clock.now()
    account.wait(minutes=1)
    assert account.open_findings() == {("fn-100", "urls.$LATEST")}
    account.wait(minutes=75)
    assert (account.target()["journal_misses"], calls_of_a_run(account)["get_function"] < 30) == (0, True)


def test_an_audit_by_the_journal_reads_little_and_reads_all_where_the_history_fails(monitored):
    monitored.edit("fn-100", *URL)
    monitored.clock.sleep(240)
    sleep = monitored.clock.sleep

    def let_the_workers_run(seconds):
        sleep(seconds)
        monitored.clock.sleep = sleep
        monitored.wait()
        monitored.clock.sleep = let_the_workers_run

    monitored.clock.sleep = let_the_workers_run
    report = monitored.report("audit", "--journal")
    assert (report["summary"]["drifted"], monitored.calls["get_function_recursion_config"] < 30) == (1, True)
    assert sum(bool(function["vouched_until"]) for function in report["functions"]) > 90
    monitored.lookups = "denied"
    assert {function["read_at"] for function in monitored.report("audit", "--journal")["functions"]} == {None}


@pytest.mark.parametrize(("capacity", "pages"), [(1000, 24), (5, 5)])
def test_a_run_that_falls_behind_lists_versions_once_and_no_more_than_it_has_time_for(monkeypatch, capacity, pages):
    account = Fleet(120)
    for name, build in product(account.names, range(10)):
        account.answer("lambda", "update_function_code", CODE | {"FunctionName": name, "S3Key": f"{build}.jar"})
        account.answer("lambda", "publish_version", {"FunctionName": name})
    answer, pages_of_versions = account.answer, []

    def on_a_small_budget(service, method, request):
        account.clock.sleep(10 if method == "get_function_recursion_config" else 0)
        pages_of_versions.extend([request] if request.get("FunctionVersion") == "ALL" else [])
        return answer(service, method, request)

    account.answer = on_a_small_budget
    monkeypatch.setattr(planning, "capacity", lambda *_: capacity)
    account.start_monitor()
    assert 60 < account.calls["get_function_recursion_config"] < 120
    assert len(pages_of_versions) == pages


@pytest.mark.parametrize("payload", [{}, {"functions": ["fn-*"]}], ids=str)
def test_the_manual_invoke_answers_by_the_journal_for_what_it_has_no_time_to_read(monitored, payload):
    monitored.edit("fn-119", *URL)
    monitored.clock.sleep(240)
    answer = monitored.answer

    def at_the_quotas_pace(service, method, request):
        monitored.clock.sleep(0.8 if method == "get_function_recursion_config" else 0)
        return answer(service, method, request)

    monitored.answer = at_the_quotas_pace
    functions = monitored.invoke(audit, payload, 60)["functions"]
    assert [function["name"] for function in functions if function["drift"]] == ["fn-119"]
    unread = [function for function in functions if function["read_at"]]
    assert len(unread) > 60 and all(function["vouched_until"] for function in unread)
