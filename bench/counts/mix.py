"""The seeded mix of requests that every engine answers, as `sparse-index query` reads them."""

import json
import random
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.harness.lake import Lake, Tenant

REQUESTS = 200_000
LARGEST_TENANT_REQUESTS = 20_000
HORIZON_DAYS = 180
SEED = 1

Request = dict[str, Any]


@dataclass(frozen=True)
class Mix:
    general: list[Request]
    largest_tenant: list[Request]


def draw(lake: Lake) -> Mix:
    rng, tenants = random.Random(SEED), lake.tenants()

    def request(tenant: Tenant, days: int) -> Request:
        names = tenant.event_names
        events = rng.sample(names, rng.randint(1, min(5, len(names))))
        return {"tenant": str(tenant.id), "days": days, "any": events}

    drawn = rng.choices(tenants, [tenant.events for tenant in tenants], k=REQUESTS)
    return Mix(
        general=[request(tenant, rng.randint(1, HORIZON_DAYS)) for tenant in drawn],
        largest_tenant=[request(tenants[0], HORIZON_DAYS) for _ in range(LARGEST_TENANT_REQUESTS)],
    )


def write(requests: Iterable[Request], path: Path) -> Path:
    path.write_text("".join(f"{json.dumps(request)}\n" for request in requests))
    return path
