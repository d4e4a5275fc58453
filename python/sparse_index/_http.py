"""An index behind `sparse-index serve`, with the same calls as the native reader."""

import json
from collections.abc import Callable, Iterator
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from sparse_index.errors import of_code

TIMEOUT_SECONDS = 120
TENANTS_PER_BATCH = 100
# A batch shares these limits, so an entry that fails by one may pass alone.
SHARED_LIMITS = ("response_too_large", "too_much_work")


class Server:
    def __init__(self, url: str, token: str | None) -> None:
        self._url, self._token = url.rstrip("/"), token

    def answer(self, request: str) -> str:
        return _checked(self._batch([json.loads(request)])[0])

    def answer_all(self, request: str, answered: Callable[[int], None]) -> list[str]:
        responses: list[str] = []
        for page in self._tenant_pages(TENANTS_PER_BATCH):
            pinned = {"generation": page["generation"]} | json.loads(request)
            requests = [pinned | {"tenant": it["tenant"]} for it in page["tenants"]]
            for one, response in zip(requests, self._batch(requests), strict=True):
                if response.get("error", {}).get("code") in SHARED_LIMITS:
                    [response] = self._batch([one])
                responses.append(_checked(response))
            answered(len(responses))
        return responses

    def sql(self, sql: str) -> str:
        return _checked(self._call("sql", json.dumps({"sql": sql}).encode()))

    def tenants(self) -> str:
        return json.dumps([it for page in self._tenant_pages(1_000) for it in page["tenants"]])

    def status(self) -> str:
        return json.dumps(self._call("status"))

    def _batch(self, requests: list[Any]) -> Any:
        return self._call("batch", json.dumps({"requests": requests}).encode())["responses"]

    def _tenant_pages(self, limit: int) -> Iterator[Any]:
        paging = {"limit": limit}
        while True:
            yield (page := self._call(f"tenants?{urlencode(paging)}"))
            if page["next"] is None:
                return
            paging |= {"after": page["next"], "generation": page["generation"]}

    def _call(self, route: str, body: bytes | None = None) -> Any:
        request = Request(f"{self._url}/v1/{route}", body, {"Content-Type": "application/json"})
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                return json.load(response)
        except HTTPError as error:
            raise self._refusal(error) from None
        except (OSError, HTTPException, ValueError) as error:
            advice = "check the address, and that `sparse-index serve` runs there"
            raise of_code(
                "store_unavailable", f"{self._url} gave no answer ({error}); {advice}"
            ) from None

    def _refusal(self, error: HTTPError) -> Exception:
        try:
            return of_code(**json.load(error)["error"])
        except (ValueError, KeyError, TypeError):
            code = "forbidden" if error.code in (401, 403) else "store_unavailable"
            return of_code(
                code,
                f"{self._url} answered {error.code}; check the address and the token",
            )


def _checked(response: Any) -> str:
    if "error" in response:
        raise of_code(**response["error"])
    return json.dumps(response, separators=(",", ":"))
