"""The five questions, as seeded requests. Each draws a tenant in proportion to its events."""

import random
from collections.abc import Callable
from datetime import timedelta

from bench.counts.mix import HORIZON_DAYS, SEED, Mix, Request
from bench.harness.lake import Tenant
from bench.workload import FUNNEL, LAST_DAY

REQUESTS = 1_000
LARGEST_TENANT_REQUESTS = 21
WEEKS = 12
DAY = 86_400


def _window(first_ago: int, days: int) -> Request:
    first = LAST_DAY - timedelta(first_ago)
    return {"from": str(first), "through": str(first + timedelta(days - 1))}


def _month(rng: random.Random) -> Request:
    return _window(rng.randrange(30, HORIZON_DAYS), 30)


def count(rng: random.Random, tenant: Tenant) -> Request:
    # It never ends on the last day, which the sets would answer.
    last_ago, first_ago = sorted(rng.choices(range(1, HORIZON_DAYS), k=2))
    events = rng.sample(tenant.event_names, rng.randint(1, min(4, len(tenant.event_names))))
    return {"any": events} | _window(first_ago, first_ago - last_ago + 1)


def retention(rng: random.Random, _: Tenant) -> Request:
    monday_ago = LAST_DAY.weekday() + 7 * rng.randrange(WEEKS, HORIZON_DAYS // 7)
    return {"op": "retention", "every": "week"} | _window(monday_ago, 7 * WEEKS)


def funnel(rng: random.Random, _: Tenant) -> Request:
    steps = sorted(rng.sample(FUNNEL, 3), key=FUNNEL.index)
    return {"op": "funnel", "steps": steps, "within": 3 * DAY} | _month(rng)


def by_campaign(rng: random.Random, _: Tenant) -> Request:
    return {"by": "campaign", "limit": 1_000} | _month(rng)


def attribution(rng: random.Random, tenant: Tenant) -> Request:
    asked = {"op": "attribution", "conversion": "Purchase", "touch": ["PageView", "ViewContent"]}
    return asked | {"within": 7 * DAY} | by_campaign(rng, tenant)


QUESTIONS: dict[str, Callable[[random.Random, Tenant], Request]] = {
    "Users of one to four events between two dates": count,
    "Weekly retention, 12 by 12": retention,
    "Three-step funnel over 30 days, within 3 days": funnel,
    "Users by campaign over 30 days": by_campaign,
    "Last-touch attribution by campaign, 30 days, within 7": attribution,
}


def draw(tenants: list[Tenant], ask: Callable[[random.Random, Tenant], Request]) -> Mix:
    rng = random.Random(SEED)
    drawn = rng.choices(tenants, [tenant.events for tenant in tenants], k=REQUESTS)
    general, largest = (
        [{"tenant": str(tenant.id)} | ask(rng, tenant) for tenant in some]
        for some in (drawn, tenants[:1] * LARGEST_TENANT_REQUESTS)
    )
    return Mix(general, largest)


def figures(result_list: list[Request]) -> list[str]:
    """The product's results as the cells that the peer's statements give."""
    first = result_list[0]
    if "groups" in first:
        groups = sorted(first["groups"], key=lambda group: group["value"] or "none")
        rows = [[it["value"] or "none", it["users"], it.get("conversions")] for it in groups]
    elif "returned" in first:
        rows = [result["returned"] for result in result_list]
    else:
        rows = [[step["users"] for step in first.get("steps", [first])]]
    return [str(cell) for row in rows for cell in row if cell is not None]
