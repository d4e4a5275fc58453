"""An open index, with a method for each kind of question."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

from sparse_index import _native
from sparse_index._progress import Progress
from sparse_index.answer import Answer
from sparse_index.errors import ResultWarning, wrong
from sparse_index.requests import Duration, Filters, Name, Names, Series, request_of, to_json

IDS_PER_PAGE = 100_000


def open(location: str | os.PathLike[str], *, token: str | None = None) -> "Index":
    """Opens a folder, `stack://NAME`, or the `http://` or `https://` address of a server.

    `token` is sent to a server as a bearer token. The index follows later builds by itself.
    """
    return Index(location, token=token)


class Index:
    """An open index, which threads may share. `Filters` and `Series` list what questions take."""

    report: dict[str, Any] | None = None
    """If `build` gave this index: what `sparse-index build --json` would have printed."""

    def __init__(self, location: str | os.PathLike[str], *, token: str | None = None) -> None:
        self.location = os.fspath(location)
        if self.location.startswith(("http://", "https://")):
            # Importing an HTTP client takes longer than a thousand answers.
            from sparse_index._http import Server

            self._reader: _native.Reader | Server = Server(self.location, token)
        else:
            # A later `os.chdir` must not lead elsewhere.
            is_a_folder = self.location and "://" not in self.location
            folder = os.path.abspath(self.location)  # noqa: PTH100
            self._reader = _native.Reader(folder if is_a_folder else self.location)

    def __repr__(self) -> str:
        return f"sparse_index.open({self.location!r})"

    def query(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """Answers a request of the HTTP API, with `op` for any but `count`, as that API would."""
        response: dict[str, Any] = json.loads(self._reader.answer(to_json(request_of(request))))
        return response

    def sql(self, query: str) -> Answer:
        """Answers distinct counts that are asked in Trino's SQL, of a table with any name."""
        return _noted([self._reader.sql(query)], depth=3)

    def status(self) -> dict[str, Any]:
        """The active generation with its days and properties, and any that is loading."""
        status: dict[str, Any] = json.loads(self._reader.status())
        return status

    def tenants(self) -> list[str]:
        """The tenants of the active generation, in order."""
        return [it["tenant"] for it in json.loads(self._reader.tenants())]

    def count(self, **asked: Unpack[Series]) -> Answer:
        """Counts the distinct users who pass the filters."""
        return self._ask("count", asked)

    def events(self, **asked: Unpack[Series]) -> Answer:
        """Counts those users by event."""
        return self._ask("events", asked)

    def sets(self, **asked: Unpack[Series]) -> Answer:
        """Counts those users by their set of events."""
        return self._ask("sets", asked)

    def frequency(
        self, of: Names | None = None, *, up_to: int | None = None, **asked: Unpack[Series]
    ) -> Answer:
        """Counts users by how often they did the events `of`, or any, `up_to` 10 times."""
        return self._ask("frequency", {**asked, "of": of, "up_to": up_to})

    def retention(
        self,
        *,
        start: Names | None = None,
        return_: Names | None = None,
        first_time: bool = False,
        **asked: Unpack[Series],
    ) -> Answer:
        """Counts the users of each period who came back in later ones. Give `every`.

        `start` puts a user in a period's cohort and `return_` counts as coming back; by default any
        event does. `first_time` keeps only users with no earlier start in the horizon.
        """
        return self._ask(
            "retention", {**asked, "start": start, "return_": return_, "first_time": first_time}
        )

    def funnel(
        self,
        steps: Sequence[Name | Mapping[str, Any]],
        *,
        within: Duration | None = None,
        timing: bool = False,
        ties: Literal["any", "none"] = "any",
        **asked: Unpack[Series],
    ) -> Answer:
        """Counts the users who did the `steps` in order, `within` a time of the first.

        A step is an event, or a mapping such as `{"event": "Purchase", "within": "1h"}`. `timing`
        adds the median time to each. With `ties="none"`, each is strictly later than the last.
        """
        return self._ask(
            "funnel", {**asked, "steps": steps, "within": within, "timing": timing, "ties": ties}
        )

    def attribution(
        self,
        conversion: Name,
        *,
        touch: Names,
        within: Duration | None = None,
        model: Literal["last", "first"] = "last",
        **asked: Unpack[Series],
    ) -> Answer:
        """Counts the `conversion` events that followed a `touch`, which gets the credit."""
        return self._ask(
            "attribution",
            {**asked, "conversion": conversion, "touch": touch, "within": within, "model": model},
        )

    def next(
        self, prefix: Names = (), *, from_start: bool = False, **asked: Unpack[Series]
    ) -> Answer:
        """Counts users by what they did straight after `prefix`, anywhere or `from_start`."""
        return self._ask("next", {**asked, "prefix": prefix, "from_start": from_start})

    def match(self, pattern: str, **asked: Unpack[Series]) -> Answer:
        """Counts the users whose events follow a pattern, such as `"^Search{2,} .* Purchase"`."""
        return self._ask("match", {**asked, "pattern": pattern})

    def values(
        self, of: Names | None = None, *, prefix: Names | None = None, **asked: Unpack[Series]
    ) -> Answer:
        """Sums the values of the events `of`, or all, for users whose path began with `prefix`."""
        return self._ask("values", {**asked, "of": of, "prefix": prefix})

    def properties(
        self, name: str | None = None, *, limit: int | None = None, **asked: Unpack[Filters]
    ) -> Answer:
        """Lists the properties, or up to `limit` values of the one with this `name`."""
        return self._ask("properties", {**asked, "name": name, "limit": limit})

    def users(
        self, *, after: Name | None = None, limit: int | None = None, **asked: Unpack[Filters]
    ) -> Answer:
        """Lists the ids of those users in byte order: all of them, or up to `limit` `after` one."""
        if asked.pop("all_tenants", False):
            raise wrong("ids belong to one tenant; pass `tenant`")
        request = request_of({**asked, "op": "users", "table": True, "after": after})
        pages: list[str] = []
        while limit is None or limit > len(pages) * IDS_PER_PAGE or not pages:
            left = IDS_PER_PAGE if limit is None else limit - len(pages) * IDS_PER_PAGE
            pages.append(self._reader.answer(to_json(request | {"limit": min(left, IDS_PER_PAGE)})))
            page = json.loads(pages[-1])
            request |= {
                "generation": page["generation"],
                "after": page["results"][0].get("next_after"),
            }
            if request["after"] is None:
                break
        return _noted(pages, depth=3)

    def _ask(self, op: str, asked: Mapping[str, Any]) -> Answer:
        request = request_of(asked)
        request["op"], request["table"] = op, True
        if not request.pop("all_tenants", False):
            return _noted([self._reader.answer(to_json(request))], depth=4)
        if "tenant" in request:
            raise wrong("give either `tenant` or `all_tenants`")
        with Progress() as progress:
            responses = self._reader.answer_all(
                to_json(request), lambda done: progress.stage("tenants", done, 0)
            )
        return _noted(responses, depth=4)


def _noted(responses: list[str], depth: int) -> Answer:
    answer = Answer(responses)
    # Most answers have no notes, and so need not be parsed until they are used.
    if any('"notes":[' in response for response in responses):
        for note in answer.notes:
            warnings.warn(note, ResultWarning, stacklevel=depth)
    return answer
