"""The functions report the metrics that the stack's alarms and dashboard watch."""

import json
from datetime import timedelta

from .checks import assert_serves
from .harness.events import Event, random_events
from .harness.processes import wait_for
from .harness.stack import FUNCTIONS, LIVE_FUNCTIONS
from .live_index import recent_events, today


def reported(stack, kinds):
    """Each metric in the logs: its namespace and name, and its dimension's name and value."""
    metrics = set()
    for line in (line for kind in kinds for line in stack.log(kind) if "_aws" in line):
        for group in line["_aws"]["CloudWatchMetrics"]:
            [[dimension]], [metric] = group["Dimensions"], group["Metrics"]
            assert isinstance(line[metric["Name"]], int)
            metrics.add((group["Namespace"], metric["Name"], dimension, line[dimension]))
    return metrics


def watched(stack):
    cloudwatch = stack.emulator.client("cloudwatch")
    dashboard = cloudwatch.get_dashboard(DashboardName=f"{stack.name}-us-east-1")
    widgets = json.loads(dashboard["DashboardBody"])["widgets"]
    metrics = [metric for widget in widgets for metric in widget["properties"].get("metrics", [])]
    return {tuple(metric[:4]) for metric in metrics if not metric[0].startswith("AWS/")}


def assert_reports_what_is_watched(stack, kinds):
    # A log is stored when its invocation ends, which is after its work can be seen.
    expected = watched(stack)
    wait_for(f"all of {expected}", lambda: reported(stack, kinds) >= expected)
    assert reported(stack, kinds) == expected


def test_every_metric_on_the_dashboard_is_reported(stack, api, go_live):
    events = random_events(1, ["shoes"], 20)
    assert_serves(api, go_live(events), events)
    assert_reports_what_is_watched(stack, FUNCTIONS)


def test_every_metric_of_a_stream_is_reported(live):
    live.build(recent_events(1, ["shoes"], 20), sets_only=True)
    # The bloom filter saves a read only after hundreds of its guesses have been right.
    live.source.put(Event("shoes", f"new{number}", "View", today()) for number in range(600))
    live.drain()
    waiting = Event("shoes", "early", "View", today() + timedelta(3))
    live.source.put([waiting, waiting._replace(user="")])
    live.source.put_items([{"PK": {"S": "ADV#shoes"}, "SK": {"S": "SETTINGS"}}])
    live.drain()
    live.fold()
    assert_reports_what_is_watched(live.stack, LIVE_FUNCTIONS)
