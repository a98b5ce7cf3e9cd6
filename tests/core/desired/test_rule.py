"""The deploy rule, a row at a time."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from lambda_drift.core.cloudtrail.attribution import Attribution, Window
from lambda_drift.core.cloudtrail.author import Author
from lambda_drift.core.cloudtrail.effects import HIDDEN, Effect
from lambda_drift.core.cloudtrail.ledger import Ledger, Span
from lambda_drift.core.cloudtrail.write import Write
from lambda_drift.core.config import Config
from lambda_drift.core.desired.declaration import Declaration
from lambda_drift.core.desired.rule import DeployRule
from lambda_drift.core.desired.ruling import Sighting
from lambda_drift.core.desired.situation import Situation
from lambda_drift.core.desired.state import Desired, SourceChange, SourcedDeclaration
from lambda_drift.core.identity import FunctionId
from lambda_drift.core.live.reading import Reading
from lambda_drift.core.settings.catalogue import events_behind
from lambda_drift.core.settings.values import Unknown, Variable, value_at

ORDERS = FunctionId("123456789012", "us-east-1", "orders")
LAST_READ = datetime(2030, 1, 1, tzinfo=UTC)
SEEN = LAST_READ + timedelta(minutes=10)
TIMEOUT, TOKEN = ("timeout",), ("environment", "TOKEN")
OLD, NEW = Variable({"key": "old"}), Variable({"key": "new"})
DESIRED, LIVE = {"timeout": 10, "environment": {"TOKEN": OLD}}, {"timeout": 20, "environment": {"TOKEN": NEW}}
CALLERS = {"alice": "console", "bob": "cli", "script": "api", "ci": "terraform", "stack": "cloudformation"}


def write(who, **named):
    """A call to UpdateFunctionConfiguration. The role `release` is trusted."""
    values = {(name,): value for name, value in named.items()} | {("environment",): HIDDEN}
    author = Author(who, CALLERS.get(who, "api"), LAST_READ)
    trust = ("*",) if who == "release" else ()
    return Write("", ORDERS, "Update", author, who, LAST_READ, effect=Effect(values), trusted_for=trust)


def source(tool, **settings):
    sourced = SourcedDeclaration(tool, tool, Declaration(ORDERS, DESIRED | settings, ""), LAST_READ)
    return {"declarations": {"it": sourced}, "owner": "it"}


def changed(tool, path, value):
    return {"source_changes": {path: SourceChange(tool, tool, value, SEEN, SEEN)}}


def decide(path, writes, *, minutes=0, history="lagging", busy=False, has_alerted=False, **desired):
    """The writes are made a minute apart. `minutes` have passed since the value was first seen."""
    made = []
    for number, unplaced in enumerate(writes, start=1):
        at = LAST_READ + timedelta(minutes=number)
        made.append(replace(unplaced, id=str(number), author=replace(unplaced.author, at=at), modified_by=at))
    ledger = Ledger(failure="denied" if history == "denied" else "")
    for event in events_behind("orders", path) if history == "complete" else ():
        ledger = ledger.with_searched(event, [Span(LAST_READ, SEEN)])
    now = SEEN + timedelta(minutes=minutes)
    situation = Situation(now, Config(), ledger, stacks_in_progress=frozenset({"it"} if busy else ()))
    rule = DeployRule(Desired(DESIRED, True, **desired), Attribution(Reading(ORDERS, LIVE, now, now), made), situation)
    ruling = rule.decide(Sighting(path, value_at(LIVE, path), Window(LAST_READ, SEEN, now), has_alerted=has_alerted))
    assert ruling.reason.endswith(".")
    return ruling.answer, ruling.author and ruling.author.principal


STATE_HOLDS_IT = source("terraform", timeout=20) | changed("terraform", TIMEOUT, 20)
VISIBLE = {
    "a trusted role": (["release"], {}, ("deploy", "release")),
    "a stack that can't give the value": (
        ["stack"],
        source("cloudformation", timeout=Unknown("a reference")),
        ("deploy", "stack"),
    ),
    "a state's tool, and the state holds it": (["ci"], STATE_HOLDS_IT, ("deploy", "ci")),
    "another state's tool": (["ci"], source("pulumi", timeout=20), ("settling", "ci")),
    "a tool whose state can't give the value and has not changed": (
        ["ci"],
        source("terraform", timeout=Unknown("ignored")),
        ("settling", "ci"),
    ),
    "a tool whose state has yet to arrive": (["ci"], source("terraform"), ("settling", "ci")),
    "a tool whose state never arrives": (["ci"], source("terraform") | {"minutes": 20}, ("hand edit", "ci")),
    "a stack, for hours": (["stack"], {"minutes": 359, "busy": True}, ("settling", "stack")),
    "a stack, past the cap": (["stack"], {"minutes": 360, "busy": True}, ("hand edit", "stack")),
    "a confirmed pipeline": (["script"], {"deployers": ("script api",)}, ("settling", "script")),
    "a script": (["script"], source("terraform"), ("hand edit", "script")),
    "a person, and a refresh": (["bob"], STATE_HOLDS_IT, ("hand edit", "bob")),
    "a person, and a trusted repeat": (["alice", "release"], {}, ("hand edit", "alice")),
    "a trusted role, and a person's repeat": (["release", "alice"], {}, ("deploy", "release")),
    "unknown, while the history can tell": ([], {}, ("settling", None)),
    "unknown, and the history has nothing": ([], {"history": "complete"}, ("hand edit", None)),
    "unknown, with nothing that deploys": ([], {"history": "denied"}, ("hand edit", None)),
    "unknown, with a state to wait for": ([], source("terraform") | {"history": "denied"}, ("settling", None)),
    "unknown, and a changed state explains it": ([], STATE_HOLDS_IT | {"history": "denied"}, ("unverified", None)),
    "unknown, and it had alerted before the state changed": (
        [],
        STATE_HOLDS_IT | {"history": "denied", "minutes": 30, "has_alerted": True},
        ("hand edit", None),
    ),
}


@pytest.mark.parametrize("maker", VISIBLE)
def test_a_value_that_cloudtrail_shows(maker):
    writers, circumstances, expected = VISIBLE[maker]
    assert decide(TIMEOUT, [write(who, timeout=20) for who in writers], **circumstances) == expected


def test_a_write_of_another_value_is_no_maker():
    assert decide(TIMEOUT, [write("release", timeout=20), write("release", timeout=30)]) == ("settling", None)


def certainly(who):
    return write(who)


def maybe(who):
    return write(who, memory_size=256)


def creation(who):
    return replace(write(who), effect=Effect({(): {"timeout": 20}, ("environment",): HIDDEN}))


NEW_SECRET = source("cloudformation", environment={"TOKEN": Unknown("a secret")}) | changed(
    "cloudformation", TOKEN, Unknown("a secret")
)
HIDDEN_VALUES = {
    "an edit, then a deploy of something else": ([certainly("alice"), maybe("release")], {}, ("hand edit", "alice")),
    "an edit that a deploy writes back": ([certainly("alice"), certainly("release")], {}, ("hand edit", "alice")),
    "a deploy, then an edit": ([certainly("release"), certainly("alice")], {}, ("hand edit", "alice")),
    "a deploy, then an edit of something else": ([certainly("release"), maybe("alice")], {}, ("deploy", None)),
    "a tool without its state, then such an edit": (
        [certainly("ci"), maybe("alice")],
        source("terraform"),
        ("settling", None),
    ),
    "a suspect whom a possible deploy does not clear": ([maybe("alice"), maybe("release")], {}, ("hand edit", "alice")),
    "a suspect before a certain deploy": ([maybe("alice"), certainly("release")], {}, ("unverified", None)),
    "a suspect after a possible deploy": ([maybe("release"), maybe("alice")], {}, ("unverified", None)),
    "the certain one of two people": ([maybe("bob"), certainly("alice")], {}, ("hand edit", "alice")),
    "a suspect after the creation": ([creation("script"), maybe("alice")], {}, ("hand edit", None)),
    "two certain people": ([certainly("bob"), certainly("alice")], {}, ("hand edit", None)),
    "a new expression replaces an earlier edit": (
        [certainly("alice"), certainly("stack")],
        NEW_SECRET,
        ("deploy", "stack"),
    ),
    "unless its deploy only may have written variables": (
        [certainly("alice"), maybe("stack")],
        NEW_SECRET,
        ("unverified", None),
    ),
    "and not a later one": ([maybe("stack"), certainly("alice")], NEW_SECRET, ("hand edit", "alice")),
}


@pytest.mark.parametrize("story", HIDDEN_VALUES)
def test_a_variable_which_cloudtrail_hides(story):
    writes, circumstances, expected = HIDDEN_VALUES[story]
    assert decide(TOKEN, writes, **circumstances) == expected
