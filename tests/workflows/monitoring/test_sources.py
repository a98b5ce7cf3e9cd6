import json
import sys
from pathlib import Path

import pytest

from lambda_drift.workflows.sources import followed_objects
from lambda_drift.workflows.sources.loading import Loader
from tests.workflows.monitoring.deploys import CODE, deploy, desired_file, function, state
from tests.workflows.monitoring.world import HOME


@pytest.fixture
def upload(world):
    s3 = world.cloud.client("s3")
    s3.create_bucket(Bucket="states")
    world.cloud.add_function("orders")

    def upload(text=None, **changes):
        s3.put_object(Bucket="states", Key="shop/terraform.tfstate", Body=text or state(world, **changes))

    upload()
    world.start(config="sources: ['s3://states/*.tfstate']")
    return upload


@pytest.mark.parametrize("has_trail", [True, False])
def test_a_stacks_updates_are_silent_also_when_they_create_and_delete(world, has_trail):
    deploy(world, Orders=function())
    world.start()
    world.cloud.lookup_enabled = has_trail
    for resources in (
        {"Orders": function(Timeout=9, Code=CODE | {"S3Key": "2.zip"}, Environment={"Variables": {"A": "1"}})},
        {"Orders": function(), "Url": ("Url", {"TargetFunctionArn": {"Ref": "Orders"}, "AuthType": "AWS_IAM"})},
        {"Renamed": function(FunctionName="orders-2")},
    ):
        deploy(world, **resources)
        if has_trail:
            world.events()
        world.run()
        assert (world.heard(), world.states(), world.states("orders-2")) == ([], {}, {})
    assert world.record("orders-2").desired.address == "shop/Renamed"


def test_a_hand_edit_outlives_a_stack_update_unless_that_replaces_its_value(world):
    deploy(world, Orders=function())
    world.start()
    world.edit(world.console, MemorySize=256)
    world.run()
    [alert] = world.alerts()
    assert (alert["finding"]["origin"], alert["finding"]["source"]) == ("default", "shop/Orders")
    deploy(world, Orders=function(Timeout=9))
    world.run()
    assert (world.heard(), world.states()) == ([], {"memory_size": "open"})
    deploy(world, Orders=function(Timeout=9, MemorySize=512))
    world.run()
    assert world.heard() == ["resolved orders memory_size"]


def test_a_stack_in_progress_holds_alerts_but_not_for_ever(world):
    deploy(world, Orders=function())
    world.start()
    world.cloud.lookup_enabled = False
    deploy(world, Orders=function(Timeout=9))
    world.cloud.set_stack_status("shop", "UPDATE_IN_PROGRESS")
    world.run()
    assert (world.heard(), world.states()) == ([], {"timeout": "settling"})
    world.run(minutes=5 * 60)
    assert world.heard() == []
    world.run(minutes=61)
    assert world.heard() == ["opened orders timeout"]
    world.cloud.set_stack_status("shop", "UPDATE_COMPLETE")
    world.run()
    assert world.heard() == ["resolved orders timeout"]


def test_text_that_a_state_marks_as_sensitive_is_neither_stored_nor_told(world):
    tags = {"key": "hunter2", "watched": "yes"}
    world.cloud.add_function("orders", Description="hunter2", Tags=tags)
    document = json.loads(state(world, description="hunter2", tags=tags))
    [instance] = document["resources"][0]["instances"]
    instance["sensitive_attributes"] = [[{"type": "get_attr", "value": name}] for name in ("description", "tags")]
    Path("terraform.tfstate").write_text(json.dumps(document))
    world.start(config="include: {tags: {watched: 'yes'}}")
    printed = world.cli("import", "terraform.tfstate").output
    world.edit(world.console, Description="hunter3", Timeout=9)
    world.console.tag_resource(Resource=HOME.function("orders").arn, Tags={"key": "hunter3"})
    world.events()
    world.run()
    assert world.heard() == ["opened orders timeout"]
    printed += world.cli("history").output + world.cli("check", "terraform.tfstate", exit_code=1).output
    assert ("hunter" in printed + repr(world.record()), "marks it as a secret" in printed) == (False, True)


def test_a_rollback_is_silent(world):
    deploy(world, Orders=function())
    world.start()
    deploy(world, Orders=function(Timeout=9))
    world.cloud.set_stack_status("shop", "UPDATE_ROLLBACK_IN_PROGRESS")
    world.events()
    world.run()
    deploy(world, Orders=function())
    world.cloud.set_stack_status("shop", "UPDATE_ROLLBACK_COMPLETE")
    world.events()
    world.run()
    assert (world.heard(), world.states()) == ([], {})


def test_a_trigger_whose_source_the_template_cannot_give_is_pinned_and_follows_the_stack(world):
    def with_trigger(table, **properties):
        keys = {
            "TableName": table,
            "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
            "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}],
            "BillingMode": "PAY_PER_REQUEST",
            "StreamSpecification": {"StreamViewType": "KEYS_ONLY"},
        }
        stream = {"EventSourceArn": {"Fn::GetAtt": [table, "StreamArn"]}, "StartingPosition": "LATEST"}
        trigger = ("EventSourceMapping", {"FunctionName": {"Ref": "Orders"}} | stream | properties)
        deploy(world, Orders=function(), **{table: ("DynamoDB::Table", keys), f"{table}Trigger": trigger})
        world.run()

    with_trigger("Carts")
    world.heard()
    for table in ("Carts", "Baskets"):
        with_trigger(table, BatchSize=5)
        world.run(minutes=21)
        assert (world.heard(), world.states()) == ([], {})
    [mapping] = world.laptop.list_event_source_mappings()["EventSourceMappings"]
    world.console.update_event_source_mapping(UUID=mapping["UUID"], Enabled=False)
    world.run()
    assert world.heard() == ["opened orders event_sources.dynamodb:Baskets.enabled"]


def test_a_hotswap_alerts_at_once(world):
    deploy(world, Orders=function())
    world.start()
    world.cloud.client("lambda", "dev", via="cli").update_function_code(FunctionName="orders", ZipFile=b"swapped")
    world.events()
    assert world.heard() == ["opened orders code"]


def test_what_another_stack_attaches_counts_and_alerts_once_if_it_is_risky(world):
    deploy(world, Orders=function())
    world.start()
    grant = {"FunctionName": "orders", "Action": "lambda:InvokeFunction"}
    deploy(world, "near", Grant=("Permission", grant | {"Principal": HOME.account}))
    world.run()
    assert world.heard() == []
    deploy(world, "far", Grant=("Permission", grant | {"Principal": "999988887777"}))
    world.run()
    world.run()
    assert (world.heard(), world.states()) == (["attachment"], {})
    world.cloud.client("cloudformation").delete_stack(StackName="far")
    world.run()
    assert (world.heard(), world.states()) == ([], {})


def test_a_terraform_deploy_is_silent_when_its_state_arrives_within_settle(world, upload):
    world.edit(world.release, Timeout=9)
    world.release.update_function_code(FunctionName="orders", ZipFile=b"new")
    world.events()
    world.run()
    assert world.states() == {"timeout": "settling", "code": "settling"}
    upload(s3_key="2.zip")
    world.run()
    assert (world.heard(), world.states()) == ([], {})


def test_a_deploy_whose_state_never_comes_alerts_after_settle(world, upload):
    world.edit(world.release, Timeout=9)
    world.events()
    world.run(minutes=21)
    assert world.heard() == ["opened orders timeout"]


def test_a_refreshed_state_absorbs_nothing(world, upload):
    world.edit(world.console, MemorySize=256)
    world.events()
    world.cloud.lookup_enabled = False
    world.edit(world.laptop, EphemeralStorage={"Size": 1024})
    world.laptop.update_function_code(FunctionName="orders", ZipFile=b"by hand")
    for serial in (2, 3):
        upload(serial=serial)
        world.run(minutes=21)
    assert world.heard() == ["opened orders code", "opened orders memory_size"]
    assert [each["setting"] for each in world.json("findings", exit_code=1)["unverified"]] == ["ephemeral_storage"]
    world.cloud.lookup_enabled = True
    assert world.settled()[0] == ["opened orders ephemeral_storage"]


def test_a_broken_source_keeps_its_last_good_state_and_is_a_problem(world, upload):
    upload('{"version": 4, "terraform_version": ')
    world.edit(world.console, Timeout=9)
    world.run()
    assert world.heard() == ["opened orders timeout"]
    [problem] = world.json("status", exit_code=3)["problems"]
    assert problem.startswith("Source s3://states/shop/terraform.tfstate") and "not valid JSON" in problem
    upload(timeout=3)
    world.run()
    assert world.json("status")["healthy"]


def test_import_keeps_what_the_tf_files_taught_for_later_readings_of_the_state(world, upload):
    Path("main.tf").write_text(
        'resource "aws_lambda_function" "this" {\n  function_name = "orders"\n  role = var.role\n'
        '  ephemeral_storage {\n    size = var.size\n  }\n}\nvariable "role" {}\nvariable "size" {}\n'
    )
    Path("terraform.tfstate").write_text(state(world))
    world.cli("import", "terraform.tfstate")
    world.edit(world.release, EphemeralStorage={"Size": 2048})
    world.clock.advance(seconds=5)
    upload(serial=2)
    world.run(minutes=21)
    assert (world.heard(), world.states()) == ([], {})


def test_import_shows_what_changes_and_a_dry_run_or_a_wrong_file_stores_nothing(world):
    world.start("orders")
    before = world.record()
    assert (
        "memory_size: 128 -> 512" in world.cli("import", desired_file(orders={"memory_size": 512}), "--dry-run").stdout
    )
    wrong = desired_file("wrong.yaml", billing={"memroy_size": 1})
    assert 'Did you mean "memory_size"?' in world.cli("import", "desired.yaml", wrong, exit_code=2).stderr
    assert world.record() == before
    [change] = world.json("import", "desired.yaml")["changes"]
    assert (change["setting"], change["before"], change["after"]) == ("memory_size", 128, 512)
    assert world.settled()[0] == ["opened orders memory_size"]
    assert "unchanged" in world.cli("import", "desired.yaml").stdout


def test_a_function_that_its_file_drops_is_retired_but_a_namesake_file_retires_nothing(world):
    world.start("orders", "billing", "search")
    world.cli("import", desired_file(orders={}, billing={}))
    world.cli("import", desired_file("other/desired.yaml", search={}))
    world.cli("import", desired_file(orders={}))
    for name in ("billing", "search"):
        world.laptop.delete_function(FunctionName=name)
    world.run(minutes=21)
    assert world.heard() == ["opened search function"]


def test_a_snapshot_under_a_personal_key_is_imported_under_the_monitors(world, monkeypatch):
    world.cloud.add_function("orders", Environment={"Variables": {"SAME": "1", "MOVED": "1"}})
    monkeypatch.setenv("LAMBDA_DRIFT_KEY", "mine")
    world.cli("snapshot", "-o", "desired.yaml")
    world.edit(world.laptop, Variables={"SAME": "1", "MOVED": "2"})
    monkeypatch.delenv("LAMBDA_DRIFT_KEY")
    assert "Set LAMBDA_DRIFT_KEY" in world.cli("import", "desired.yaml", exit_code=2).stderr
    monkeypatch.setenv("LAMBDA_DRIFT_KEY", "mine")
    assert "MOVED differs" in world.cli("import", "desired.yaml").stdout
    world.run()
    assert world.heard() == ["adoption", "opened orders environment.MOVED"]


def test_a_state_whose_reading_killed_its_handler_is_known_by_no_message(world, monkeypatch):
    world.cloud.add_function("orders")
    world.cloud.client("s3").create_bucket(Bucket="states")
    world.cloud.client("s3").put_object(Bucket="states", Key="shop.tfstate", Body=state(world))
    world.configure("sources: [s3://states/shop.tfstate]")

    def changed():
        return followed_objects.changed_objects(world.monitor, [HOME])

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(followed_objects, "_UNFINISHED", "As another release words it.")
        patch.setattr(Loader, "from_object", lambda *_: sys.exit())
        followed_objects.follow_object(world.monitor, *changed(), [HOME])
    assert [source.may_crash for source in changed()] == [True]
    world.run()
    assert changed() == []
