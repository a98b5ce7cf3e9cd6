"""The calls behind each read of one function, how many versions are read, and the wait for an update to finish."""

import sys
from collections.abc import Callable
from functools import partial
from math import ceil

from lambda_drift.core.errors import Cause
from lambda_drift.core.identity import LATEST, qualifier_of
from lambda_drift.core.live import responses
from lambda_drift.core.live.answers import required
from lambda_drift.core.live.reading import NOT_READ
from lambda_drift.core.settings.catalogue import settings_read_by
from lambda_drift.core.settings.reads import Read
from lambda_drift.core.settings.values import OTHERS, Path, Tree, Unknown, with_value
from lambda_drift.services.api import OUT_OF_TIME, ReadFailed, interpreting
from lambda_drift.services.breaker import Breaker
from lambda_drift.services.clock import Clock
from lambda_drift.services.lambda_.api import LambdaApi
from lambda_drift.services.lambda_.bulk_reads import BulkReads
from lambda_drift.services.lambda_.draft import Draft, Fetch

NEWEST_VERSIONS = 5
"""How many versions that nothing names have their policy read. That many fit in the time that the other reads take."""
_FUNCTIONS_PER_PAGE_OF_VERSIONS = 5

_PAUSES = (0.5,) * 4 + (1,) * 6 + (2,) * 4  # 16 s in all, for an update to finish
_MOST_VAIN_WAITS = 4
_WAITING = "waiting for an update"
_AUTOSCALED = Unknown("Application Auto Scaling sets it")
_SHIFTED = Unknown("Lambda keeps the traffic on the old version while it provisions the new one", cause=Cause.CHANGING)
_SCALED_QUALIFIER = "$LATEST.PUBLISHED"


class LambdaFetches:
    def __init__(self, api: LambdaApi, bulk: BulkReads, clock: Clock) -> None:
        self._api, self._bulk, self._clock = api, bulk, clock
        self._breaker = Breaker()
        self._version_pages = 0
        self.most_version_pages = sys.maxsize

    def by_read(self, policy_reads: int) -> dict[Read, Fetch]:
        """Gives the fetches in the order in which to make them. `policy_reads` is how many functions will need one.

        The earlier ones name the qualifiers for the triggers and the policy. A function that is deleted while we read
        looks to those two like one that has neither, and the last read tells the difference.
        """
        return {
            Read.CODE_SIGNING: self._code_signing,
            Read.RUNTIME_MANAGEMENT: partial(self._single_call, Read.RUNTIME_MANAGEMENT),
            Read.SCALING: self._scaling,
            Read.ALIASES: self._aliases,
            Read.URLS: partial(self._by_qualifier, Read.URLS),
            Read.ASYNC_INVOKE: partial(self._by_qualifier, Read.ASYNC_INVOKE),
            Read.PROVISIONED: self._provisioned,
            Read.EVENT_SOURCES: self._triggers,
            Read.POLICY: partial(self._permissions, self._pages_for(policy_reads)),
            Read.RECURSION: partial(self._single_call, Read.RECURSION),
        }

    def searches_for_versions(self, policy_reads: int) -> list[Callable[[], object]]:
        """Gives the searches that triggers and policies need, to start early, as each can wait for CloudTrail."""
        return [self._bulk.mappings, partial(self._unnamed_versions, "", self._pages_for(policy_reads))]

    def _pages_for(self, policy_reads: int) -> int:
        """Gives how many pages of versions to list. It never shrinks, so that later reads share an earlier listing."""
        wanted = min(ceil(policy_reads / _FUNCTIONS_PER_PAGE_OF_VERSIONS), self.most_version_pages)
        self._version_pages = max(self._version_pages, wanted)
        return self._version_pages

    def function(self, name: str) -> Tree:
        """Gives GetFunction's answer, after any update has finished."""
        return self._settled(
            lambda: self._api.get(Read.FUNCTION, FunctionName=name),
            lambda response: responses.is_mid_update(responses.configuration_in(response)),
        )

    def _settled(self, read: Callable[[], Tree], is_changing: Callable[[Tree], bool]) -> Tree:
        response = read()
        for pause in _PAUSES:
            if not is_changing(response) or self._breaker.lasting_failure(_WAITING, _MOST_VAIN_WAITS):
                return response
            self._clock.sleep(pause)
            response = read()
        if is_changing(response):
            self._breaker.failed(_WAITING, responses.MID_UPDATE)
        return response

    def _single_call(self, read: Read, draft: Draft) -> Tree:
        return responses.settings_from([read], self._api.get(read, FunctionName=draft.function.name))

    def _code_signing(self, draft: Draft) -> Tree:
        if not (signed := self._bulk.code_signing()):
            return self._single_call(Read.CODE_SIGNING, draft)
        draft.from_bulk[Read.CODE_SIGNING] = signed.started_at
        arn = signed.values.get(draft.function.name)
        return responses.settings_from([Read.CODE_SIGNING], {"CodeSigningConfigArn": arn})

    def _scaling(self, draft: Draft) -> Tree:
        if isinstance(unknown := draft.settings.get("capacity_provider"), Unknown):
            return {"scaling": unknown}
        response = self._api.get_if_found(Read.SCALING, FunctionName=draft.function.name, Qualifier=_SCALED_QUALIFIER)
        return responses.settings_from([Read.SCALING], response or {})

    def _listed(self, read: Read, draft: Draft) -> list[Tree]:
        return self._api.items(read, settings_read_by(read)[0].api, FunctionName=draft.function.name)

    def _by_qualifier(self, read: Read, draft: Draft) -> Tree:
        return responses.listed_settings(read, self._listed(read, draft))

    def _aliases(self, draft: Draft) -> Tree:
        """Reads the function's aliases.

        While Lambda provisions an alias's new version, it puts a weight of 1 on the old one by itself.
        """
        settings = self._by_qualifier(Read.ALIASES, draft)
        if not (shifting := responses.shifting_aliases(settings)):
            return settings
        try:
            with interpreting(Read.PROVISIONED):
                configs = self._listed(Read.PROVISIONED, draft)
                states = {
                    qualifier_of(required(config, "FunctionArn", str)): config.get("Status") for config in configs
                }
            doubts = {alias: _SHIFTED for alias in shifting if states.get(alias) == "IN_PROGRESS"}
        except ReadFailed as failure:
            doubts = dict.fromkeys(shifting, failure.unknown)
        for alias, doubt in doubts.items():
            settings = with_value(settings, ("aliases", alias, "weights"), doubt)
        return settings

    def _provisioned(self, draft: Draft) -> Tree:
        settings = self._by_qualifier(Read.PROVISIONED, draft)
        if settings or len(draft.qualifiers) > 1:
            draft.volatile |= self._autoscaled(draft.function.name)
        return settings

    def _autoscaled(self, name: str) -> dict[Path, Unknown]:
        try:
            qualifiers = self._bulk.autoscaled().get(name, [])
        except ReadFailed as failure:
            return {("provisioned_concurrency",): failure.unknown}
        return {("provisioned_concurrency", qualifier): _AUTOSCALED for qualifier in qualifiers}

    def _permissions(self, version_pages: int, draft: Draft) -> Tree:
        name, aliases = draft.function.name, draft.settings.get("aliases")
        policies: dict[str, str | Unknown] = {OTHERS: aliases} if isinstance(aliases, Unknown) else {}
        unnamed = [] if draft.request.names_every_grant else self._unnamed_versions(name, version_pages)
        for qualifier in dict.fromkeys([*draft.qualifiers, *unnamed]):
            policies[qualifier] = self._policy(name, qualifier)
            if policies[qualifier] is OUT_OF_TIME:
                break
        if isinstance(own := policies[LATEST], Unknown) and not any(
            isinstance(text, str) for text in policies.values()
        ):
            raise ReadFailed(own)
        principals = [grant.get("principal") for grant in draft.records("permissions")]
        return draft.keep(responses.policy_settings(draft.function, policies, principals))

    def _unnamed_versions(self, name: str, pages: int) -> list[str]:
        """Gives the versions that may have a policy although no alias leads to them.

        Those are the newest few and, where there may be others, any on which CloudTrail's history shows a grant.
        """
        try:
            by_function, is_whole = self._bulk.versions(pages)
        except ReadFailed:
            by_function, is_whole = {}, False
        numbers = sorted(by_function.get(name, []), reverse=True)
        newest = [str(number) for number in numbers[:NEWEST_VERSIONS]]
        if is_whole and len(numbers) <= NEWEST_VERSIONS:
            return newest
        return newest + sorted((self._bulk.granted_versions(pages) or {}).get(name, ()))

    def _policy(self, name: str, qualifier: str) -> str | Unknown:
        on_qualifier = {} if qualifier == LATEST else {"Qualifier": qualifier}
        try:
            with interpreting(Read.POLICY):
                response = self._api.get_if_found(Read.POLICY, FunctionName=name, **on_qualifier)
                return "{}" if response is None else required(response, "Policy", str)
        except ReadFailed as failure:
            return failure.unknown

    def _triggers(self, draft: Draft) -> Tree:
        if bulk := self._bulk.mappings():
            draft.from_bulk[Read.EVENT_SOURCES] = bulk.started_at
            listed = bulk.values.get(draft.function.name, [])
        else:
            listed = self._mappings_by_qualifier(draft)
        by_uuid = {required(mapping, "UUID", str): mapping for mapping in listed}
        mappings = [whole for mapping in by_uuid.values() if (whole := self._completed(mapping, draft))]
        return draft.keep(responses.trigger_settings(mappings))

    def _mappings_by_qualifier(self, draft: Draft) -> list[Tree]:
        """Lists the triggers of the function and of its aliases.

        The function filter is exact, so each qualifier has to be asked for.
        """
        if draft.settings.get("aliases") is NOT_READ:
            listed = self._aliases(draft)
            del draft.settings["aliases"]
            draft.settings |= listed
        if isinstance(aliases := draft.settings.get("aliases"), Unknown):
            raise ReadFailed(aliases)
        arns = draft.arns(self._bulk.triggered_versions())
        found = (self._api.items(Read.EVENT_SOURCES, "EventSourceMappings", FunctionName=arn) for arn in arns)
        return [mapping for listed in found for mapping in listed]

    def _completed(self, mapping: Tree, draft: Draft) -> Tree | None:
        """Fills in what the listing can't say. Gives None for a mapping that has gone since."""
        if not (responses.is_in_transition(mapping) or responses.hides_filters(mapping)):
            return mapping
        unknown = NOT_READ
        try:
            if not draft.is_from_listings:
                read = partial(self._api.get, "GetEventSourceMapping", UUID=mapping["UUID"])
                return self._settled(read, responses.is_in_transition) | {"UUID": mapping["UUID"]}
        except ReadFailed as failure:
            if failure.not_found:
                return None
            unknown = failure.unknown
        return mapping | {"FilterCriteria": unknown} if responses.hides_filters(mapping) else mapping
