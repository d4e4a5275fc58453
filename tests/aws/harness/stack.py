"""A deployed index, as its administrator sees it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import Environment, Json
from .emulator import Emulator
from .processes import wait_for

FUNCTIONS = ("loader", "swap", "query")
LIVE_FUNCTIONS = (*FUNCTIONS, "stream-delta", "fold")
RESERVED_SECONDS = 30


class Stack:
    def __init__(self, emulator: Emulator, outputs: dict[str, str]) -> None:
        self.emulator = emulator
        self.outputs = outputs
        self.uri = outputs["IndexUri"]
        self.name = self.uri.removeprefix("stack://")
        self.config = json.loads(self._parameter(f"/sparse-index/{self.name}/config"))

    def pointer(self) -> Json:
        """What the SSM parameter publishes, or None before the first load."""
        value = self._parameter(self.config["pointerParameter"])
        return None if value == "none" else json.loads(value)

    def wait_until_published(self, generation: str) -> None:
        def is_published() -> bool:
            pointer = self.pointer()
            return bool(pointer and pointer["slot"]["summary"]["generation"] == generation)

        wait_for(f"{generation} to go live", is_published)

    def items(self, table: str) -> Iterator[Json]:
        for page in (
            self.emulator.client("dynamodb").get_paginator("scan").paginate(TableName=table)
        ):
            yield from page["Items"]

    def object_keys(self, bucket: str | None = None) -> list[str]:
        lister = self.emulator.client("s3").get_paginator("list_objects_v2")
        pages = lister.paginate(Bucket=bucket or self.config["bucket"])
        return [entry["Key"] for page in pages for entry in page.get("Contents", [])]

    def upload(self, generation: Path) -> None:
        """Copy a generation's folder to the bucket, the manifest last."""
        files = (it for it in generation.rglob("*") if it.is_file())
        for file in sorted(files, key=lambda it: it.name == "manifest.json"):
            self.emulator.client("s3").put_object(
                Bucket=self.config["bucket"],
                Key=f"generations/{file.relative_to(generation.parent)}",
                Body=file.read_bytes(),
            )

    def function(self, kind: str) -> Json:
        """The configuration of a function, such as "loader"."""
        name = f"{self.name}-{kind}"
        return self.emulator.client("lambda").get_function_configuration(FunctionName=name)

    def variables(self, kind: str) -> Environment:
        return dict(self.function(kind)["Environment"]["Variables"])

    @contextmanager
    def setting(self, kind: str, **changed: str) -> Iterator[None]:
        """Change a function's environment variables as a deploy would, but sooner."""

        def configure(variables: Environment) -> None:
            self.emulator.client("lambda").update_function_configuration(
                FunctionName=f"{self.name}-{kind}", Environment={"Variables": variables}
            )

        deployed = self.variables(kind)
        configure(deployed | changed)
        try:
            yield
        finally:
            configure(deployed)

    def invoke(self, kind: str, event: Json) -> Json:
        reply = self.emulator.client("lambda").invoke(
            FunctionName=f"{self.name}-{kind}", Payload=json.dumps(event)
        )
        payload = json.load(reply["Payload"])
        if "FunctionError" in reply:
            raise RuntimeError(f"{kind} failed: {payload}")
        return payload

    def restart(self, kind: str, *, timeout: int | None = None) -> None:
        """End a function's execution environments, as any change of its settings does."""
        self.emulator.client("lambda").update_function_configuration(
            FunctionName=f"{self.name}-{kind}", Timeout=timeout or self.function(kind)["Timeout"]
        )

    @contextmanager
    def short_of_time(self, *kinds: str) -> Iterator[None]:
        """Leave functions only the time that they reserve, so they checkpoint after each step."""
        timeouts = {kind: self.function(kind)["Timeout"] for kind in kinds}
        for kind in kinds:
            self.restart(kind, timeout=RESERVED_SECONDS)
        try:
            yield
        finally:
            for kind, timeout in timeouts.items():
                self.restart(kind, timeout=timeout)

    def log(self, kind: str) -> list[Json]:
        """The JSON lines that a function wrote."""
        logs = self.emulator.client("logs").get_paginator("filter_log_events")
        pages = logs.paginate(logGroupName=self.function(kind)["LoggingConfig"]["LogGroup"])
        lines = [event["message"] for page in pages for event in page["events"]]
        return [json.loads(line) for line in lines if line.startswith("{")]

    def empty(self) -> None:
        """Remove all data, which is much quicker than deploying anew."""
        s3 = self.emulator.client("s3")
        parts = self.config | self.config.get("stream", {})
        for bucket in (name for key, name in parts.items() if key.lower().endswith("bucket")):
            for key in self.object_keys(bucket):
                s3.delete_object(Bucket=bucket, Key=key)
        for table in (name for key, name in parts.items() if key.endswith("Table")):
            self.empty_table(table)
        self.reset_pointer()

    def empty_table(self, table: str) -> None:
        dynamodb = self.emulator.client("dynamodb")
        schema = dynamodb.describe_table(TableName=table)["Table"]["KeySchema"]
        names = [part["AttributeName"] for part in schema]
        keys = [{name: item[name] for name in names} for item in self.items(table)]
        for start in range(0, len(keys), 25):
            deletes = [{"DeleteRequest": {"Key": key}} for key in keys[start : start + 25]]
            dynamodb.batch_write_item(RequestItems={table: deletes})

    def reset_pointer(self) -> None:
        self.emulator.client("ssm").put_parameter(
            Name=self.config["pointerParameter"], Value="none", Type="String", Overwrite=True
        )

    def _parameter(self, name: str) -> str:
        return str(self.emulator.client("ssm").get_parameter(Name=name)["Parameter"]["Value"])
