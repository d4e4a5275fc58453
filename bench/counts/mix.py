"""The seeded mixes of requests that every engine answers, as `sparse-index query` reads them."""

import json
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.harness.lake import Lake, Tenant
from bench.workload import FUNNEL

REQUESTS = 200_000
LARGEST_TENANT_REQUESTS = 20_000
LARGEST_TENANT_FUNNELS = 2_000
HORIZON_DAYS = 180
PATH_WINDOWS = [7, 30]
SEED = 1

Request = dict[str, Any]


@dataclass(frozen=True)
class Mix:
    general: list[Request]
    largest_tenant: list[Request]


def draw(lake: Lake) -> Mix:
    def count(rng: random.Random, tenant: Tenant) -> Request:
        names = tenant.event_names
        return {"any": rng.sample(names, rng.randint(1, min(5, len(names))))}

    return _draw(lake, count, list(range(1, HORIZON_DAYS + 1)), LARGEST_TENANT_REQUESTS)


def funnels(lake: Lake) -> Mix:
    # The shop's steps are the commonest events, so they make the most work for either engine.
    def funnel(rng: random.Random, _: Tenant) -> Request:
        return {"op": "funnel", "steps": sorted(rng.sample(FUNNEL, 3), key=FUNNEL.index)}

    return _draw(lake, funnel, PATH_WINDOWS, LARGEST_TENANT_FUNNELS)


def nexts(lake: Lake) -> Mix:
    def following(rng: random.Random, _: Tenant) -> Request:
        return {"op": "next", "prefix": FUNNEL[: rng.randint(0, 2)], "from_start": True}

    return _draw(lake, following, PATH_WINDOWS, LARGEST_TENANT_REQUESTS)


def _draw(
    lake: Lake, ask: Callable[[random.Random, Tenant], Request], windows: list[int], of_largest: int
) -> Mix:
    rng, tenants = random.Random(SEED), lake.tenants()

    def request(tenant: Tenant, days: int) -> Request:
        return {"tenant": str(tenant.id), "days": days} | ask(rng, tenant)

    drawn = rng.choices(tenants, [tenant.events for tenant in tenants], k=REQUESTS)
    return Mix(
        general=[request(tenant, rng.choice(windows)) for tenant in drawn],
        largest_tenant=[request(tenants[0], max(windows)) for _ in range(of_largest)],
    )


def write(requests: Iterable[Request], path: Path) -> Path:
    path.write_text("".join(f"{json.dumps(request)}\n" for request in requests))
    return path
