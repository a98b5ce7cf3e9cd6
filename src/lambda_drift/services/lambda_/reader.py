"""Reads many functions side by side, by listings or one by one, until a deadline.

A read that fails makes its own settings unknown, and nothing else.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import datetime, timedelta
from itertools import islice

from lambda_drift.core.errors import Cause
from lambda_drift.core.live import responses
from lambda_drift.core.live.reading import NOT_READ, Reading
from lambda_drift.core.settings.catalogue import CATALOGUE, settings_read_by
from lambda_drift.core.settings.fingerprints import Keyring
from lambda_drift.core.settings.reads import ALL_READS, QUICK_READS, Read
from lambda_drift.core.settings.values import Canonical, Fingerprinted, Tree, Unknown
from lambda_drift.services.api import ReadFailed, interpreting
from lambda_drift.services.aws import MOST_CONNECTIONS
from lambda_drift.services.breaker import Breaker
from lambda_drift.services.clock import Clock
from lambda_drift.services.lambda_.api import LambdaApi
from lambda_drift.services.lambda_.bulk_reads import BulkReads
from lambda_drift.services.lambda_.draft import Draft, Fetch, Request
from lambda_drift.services.lambda_.fetches import LambdaFetches
from lambda_drift.services.surroundings import SURROUNDING_READS, Surroundings

__all__ = ["FEW", "GRACE", "Reader", "Request"]

FEW = 10
"""Up to this many functions, a large target's listings are not worth their pages."""
GRACE = timedelta(seconds=10)
"""How long after the deadline the readings that are under way may go on."""

_MOST_VAIN_READS = 3
_SLOW_WORKERS = 4  # on a 15/s quota, more would only make each reading take longer
_FUNCTIONS_FOR_EACH_WORKER, _MOST_WORKERS = 25, 400
_UNWATCHED = Unknown("`watch` turns it off", cause=Cause.NOT_READ)
_NEEDS = {
    Read.POLICY: {Read.ALIASES},
    Read.RULES: {Read.ALIASES},
    Read.NOTIFICATIONS: {Read.ALIASES, Read.POLICY},
}
"""The reads that name the qualifiers or buckets which another must ask about."""


class Reader:
    """For one run over one target: it keeps what the bulk reads gave."""

    def __init__(self, api: LambdaApi, keyring: Keyring, clock: Clock, count: int | None = None) -> None:
        """`count` is how many functions will be read, when that is known and they are not the whole target."""
        self._api, self._keyring, self._clock = api.until(self._is_late), keyring, clock
        self._bulk = BulkReads(self._api, keyring, clock, count if count and count <= FEW else None)
        self._lambda = LambdaFetches(self._api, self._bulk, clock)
        self._breaker = Breaker()
        self.deadline: datetime | None = None
        """No reading is started after it, and no call is made after its GRACE. What was read by then is kept."""

    def listing(self) -> dict[str, Reading]:
        """Gives a reading of each function from the target's listing, by name. Raises ReadFailed."""
        return self._bulk.functions()

    def limit_version_pages(self, most: int) -> None:
        """Shortens the listing of published versions, for a caller that asks for more readings than it has time for."""
        self._lambda.most_version_pages = most

    def from_listings(self, name: str) -> Reading:
        """Reads a function from the bulk reads alone. Those can't tell that an update is under way."""
        listed = self.listing()[name]
        draft = Draft(listed.function, Request(name, QUICK_READS), listed.started_at, dict(listed.settings))
        draft.revision, draft.modified_at, draft.is_from_listings = listed.revision, listed.modified_at, True
        self._fetch_each(draft, self._lambda.by_read(policy_reads=0))
        return self._finished(draft)

    def read(self, request: Request) -> Reading:
        draft = self._of_lambda(request, self._lambda.by_read(policy_reads=1))
        return self._with_surroundings(draft, self._surroundings([request]))

    def read_all(self, requests: Iterable[Request], until: datetime | None = None) -> Iterator[Reading]:
        """Gives the readings as they finish. `until` sets the deadline."""
        requests, self.deadline = list(requests), until or self.deadline
        policy_reads = sum(Read.POLICY in self._wanted(request) for request in requests)
        fetches = self._lambda.by_read(policy_reads)
        surroundings = self._surroundings(requests)
        workers = self._workers_for(requests)
        waiting = (request for request in requests if self.deadline is None or self._clock.now() < self.deadline)
        # The other services have workers of their own, so that waiting for one never leaves Lambda's quota idle.
        of_lambda, of_others = ThreadPoolExecutor(workers), ThreadPoolExecutor(_SLOW_WORKERS)

        def start(count: int) -> set[Future[Draft | Reading]]:
            return {of_lambda.submit(self._of_lambda, request, fetches) for request in islice(waiting, count)}

        try:
            if running := start(workers):
                for listing in (*self._early_searches(requests, policy_reads), *surroundings.listings):
                    of_others.submit(listing)
            while running:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                results = [future.result() for future in done]
                drafts = [result for result in results if isinstance(result, Draft)]
                running |= start(len(drafts))
                yield from (result for result in results if isinstance(result, Reading))
                for draft in drafts:
                    if self._wanted(draft.request) & SURROUNDING_READS:
                        running.add(of_others.submit(self._with_surroundings, draft, surroundings))
                    else:  # it makes no call
                        yield self._with_surroundings(draft, surroundings)
        finally:  # without waiting, or Ctrl-C would wait for the readings under way
            of_lambda.shutdown(wait=False)
            of_others.shutdown(wait=False, cancel_futures=True)

    def _workers_for(self, requests: Sequence[Request]) -> int:
        """Gives how many functions to read at once.

        GetFunction needs few workers, but they must keep it busy while each first waits for the listing of triggers,
        which grows with the target.
        """
        if not all(self._wanted(request) <= QUICK_READS | SURROUNDING_READS for request in requests):
            return _SLOW_WORKERS
        if self.deadline is not None:  # a run has made its listings already, and must stop promptly
            return MOST_CONNECTIONS
        return min(max(MOST_CONNECTIONS, len(requests) // _FUNCTIONS_FOR_EACH_WORKER), _MOST_WORKERS)

    def _early_searches(self, requests: Sequence[Request], policy_reads: int) -> list[Callable[[], object]]:
        """A few full reads would all reach these searches together, and leave Lambda's quota idle meanwhile."""
        if len(requests) > FEW or not all(request.reads >= ALL_READS and not request.vouched for request in requests):
            return []
        return self._lambda.searches_for_versions(policy_reads)

    def _is_late(self) -> bool:
        return self.deadline is not None and self._clock.now() >= self.deadline + GRACE

    def _wanted(self, request: Request) -> frozenset[Read]:
        reads = request.reads - self._api.unwatched
        return reads.union(*(_NEEDS.get(read, ()) for read in reads)) - request.vouched

    def _surroundings(self, requests: Sequence[Request]) -> Surroundings:
        asking = {
            read: [request for request in requests if read in self._wanted(request)] for read in SURROUNDING_READS
        }
        return Surroundings(self._api, asking, self._clock.now())

    def _of_lambda(self, request: Request, fetches: Mapping[Read, Fetch]) -> Draft:
        draft = Draft(self._api.target.function(request.name), request, self._clock.now())
        self._get_function(draft)
        self._fetch_each(draft, fetches)
        # GetPolicy answers alike for no policy and for no function. Only a read after it tells which.
        has_policy = Read.POLICY in self._wanted(request) and not isinstance(draft.settings.get("permissions"), Unknown)
        is_in_doubt = draft.exists and has_policy and isinstance(draft.settings.get("recursive_loop"), Unknown)
        if is_in_doubt and (failure := self._confirm_existence(draft)) and failure.cause is not Cause.OUT_OF_TIME:
            draft.settings["permissions"] = failure
        return draft

    def _with_surroundings(self, draft: Draft, surroundings: Surroundings) -> Reading:
        draft.from_bulk |= dict.fromkeys(self._wanted(draft.request) & SURROUNDING_READS, surroundings.started_at)
        self._fetch_each(draft, surroundings.by_read)
        return self._finished(draft)

    def _get_function(self, draft: Draft) -> None:
        try:
            with interpreting(Read.FUNCTION):
                response = self._lambda.function(draft.function.name)
                draft.settings = self._keyring.seal(responses.function_settings(response))
        except ReadFailed as failure:
            draft.exists, draft.is_doubtful = not failure.not_found, True
            draft.settings = self._despite(failure, draft) if draft.exists else {}
            return
        if not responses.is_mid_update(configuration := response["Configuration"]):
            draft.revision = configuration.get("RevisionId", "")
            draft.modified_at = responses.modified_at(configuration)

    def _despite(self, failure: ReadFailed, draft: Draft) -> Tree:
        """Gives what the listing still can of a function that GetFunction did not."""
        try:
            listed = self.listing().get(draft.function.name)
        except ReadFailed:
            listed = None
        if listed is None:
            return responses.unknown_settings((Read.LISTING, Read.FUNCTION), failure.unknown)
        draft.from_bulk[Read.LISTING] = listed.started_at
        return listed.settings | responses.unknown_settings([Read.FUNCTION], failure.unknown)

    def _fetch_each(self, draft: Draft, fetches: Mapping[Read, Fetch]) -> None:
        wanted = self._wanted(draft.request)
        for read, fetch in fetches.items():
            [setting] = settings_read_by(read)
            draft.settings.pop(setting.name, None)
            if not draft.exists or (setting.applies and not setting.applies(draft.settings)):
                continue
            if read in draft.request.vouched:
                earlier = draft.request.known[-1]
                draft.settings |= {setting.name: earlier[setting.name]} if setting.name in earlier else {}
                continue
            if read not in wanted:
                draft.settings[setting.name] = self._not_read(read)
                continue
            try:
                draft.settings |= self._keyring.seal(Canonical(self._unless_vain(read, fetch, draft)))
            except ReadFailed as failure:
                draft.settings[setting.name] = failure.unknown
                if failure.not_found:
                    self._confirm_existence(draft)

    def _not_read(self, read: Read) -> Unknown:
        return _UNWATCHED if read in self._api.unwatched else NOT_READ

    def _unless_vain(self, read: Read, fetch: Fetch, draft: Draft) -> Tree:
        """Makes a read, unless it has kept failing for other functions.

        Where nothing can be read at all, GetFunction alone goes on asking: its quota is the large one.
        """
        if draft.is_doubtful and (lasting := self._breaker.lasting_failure(read, _MOST_VAIN_READS)):
            raise ReadFailed(lasting)
        try:
            with interpreting(read):
                settings = fetch(draft)
        except ReadFailed as failure:
            if draft.is_doubtful and not failure.not_found:
                self._breaker.failed(read, failure.unknown)
            raise
        if draft.is_doubtful:
            self._breaker.succeeded(read)
        return settings

    def _confirm_existence(self, draft: Draft) -> Unknown | None:
        """Asks again whether the function exists. Gives why that failed, if it did."""
        try:
            self._api.get(Read.FUNCTION, FunctionName=draft.function.name)
        except ReadFailed as failure:
            draft.exists = not failure.not_found
            return failure.unknown
        return None

    def _finished(self, draft: Draft) -> Reading:
        if not draft.exists:
            return Reading(draft.function, Fingerprinted({}), draft.started_at, self._clock.now(), exists=False)
        settings = {
            setting.name: draft.settings[setting.name] for setting in CATALOGUE if setting.name in draft.settings
        }
        return Reading(
            draft.function,
            Fingerprinted(settings),
            draft.started_at,
            self._clock.now(),
            revision=draft.revision,
            modified_at=draft.modified_at,
            handles=draft.handles,
            volatile=draft.volatile,
            from_bulk=draft.from_bulk,
        )
