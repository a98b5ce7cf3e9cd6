"""Shortened timelines of kinds that the generator makes too rarely for the quick set of seeds."""

import pytest

from tests.oracle.oracle import broken_promise
from tests.oracle.settings import ALIAS, SECRET, TRIGGER, VARIABLE
from tests.oracle.timelines import (
    CreateByHand,
    DeleteByHand,
    Deploy,
    Destroy,
    Edit,
    Lookups,
    Refresh,
    Restore,
    Timeline,
    Wait,
)

RARE = {
    "a secret is edited, and a stack updates another setting before we have read it": Timeline(
        "stack", (Edit("console", {SECRET: 3}), Deploy({"memory_size": 2048})), has_trail=False, history_lag=14
    ),
    "a deploy that replaced one edit is undone by another, while the history can't be read": Timeline(
        "Terraform in S3",
        (
            Edit("console", {VARIABLE: "blue"}),
            Lookups("throttled"),
            Deploy({VARIABLE: "green"}),
            Edit("script", {VARIABLE: "red"}),
        ),
        at_first={VARIABLE: "red"},
        has_trail=False,
    ),
    "a refresh copies an edit before the first run, while the history can't be read": Timeline(
        "Pulumi in S3",
        (Deploy({}), Edit("console", {"environment.DEBUG": "on"}), Refresh(), Lookups("throttled")),
        at_first=None,
        has_trail=False,
    ),
    "an edit from before a function's deletion says nothing of the next function": Timeline(
        "Pulumi in S3",
        (Edit("cli", {SECRET: 1}), Destroy(minutes=0), Wait(minutes=25), Deploy({})),
        has_trail=False,
        history_lag=5,
    ),
    "a deploy removes a trigger that was made again under another id": Timeline(
        "trusted script",
        (Edit("cloudshell", {TRIGGER: None}), Restore("cli"), Deploy({TRIGGER: None})),
        at_first={TRIGGER: 3},
    ),
    "history credits none of several writers of a hidden value": Timeline(
        "file in S3",
        (Edit("console", {VARIABLE: "blue"}), Edit("cloudshell", {VARIABLE: "red"}), Deploy({VARIABLE: "green"})),
    ),
    "check names who added an alias again, and not who first made it": Timeline(
        "file in S3", (Deploy({ALIAS: None}), Edit("script", {ALIAS: 2})), at_first={ALIAS: 2}
    ),
    "a missing function has no unverified values": Timeline(
        "imported Pulumi", (Lookups("denied"), Wait(minutes=25), DeleteByHand("console"))
    ),
    "the findings of a function that is made again by hand give way to that one": Timeline(
        "file in S3",
        (Deploy({"layers": None}), Destroy(minutes=0), CreateByHand("console", {})),
        at_first={"layers": 1},
        history_lag=14,
    ),
}


@pytest.mark.parametrize("name", RARE)
def test_every_promise_is_kept(name):
    assert broken_promise(RARE[name]) is None
