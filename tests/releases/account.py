"""What a stack stores, copied out of one emulator and into another."""

from base64 import b64decode, b64encode
from collections.abc import Callable

from ..aws.harness import Json
from ..aws.harness.emulator import Emulator
from ..aws.harness.stack import Stack


def dump(stack: Stack, *more_buckets: str) -> Json:
    dynamodb, s3, ssm = map(stack.emulator.client, ["dynamodb", "s3", "ssm"])

    def table(name: str) -> Json:
        described = dynamodb.describe_table(TableName=name)["Table"]
        return {
            "schema": {key: described[key] for key in ["KeySchema", "AttributeDefinitions"]},
            "items": [_with_binaries(item, _text) for item in stack.items(name)],
        }

    def objects(bucket: str) -> Json:
        keys = stack.object_keys(bucket)
        return {key: _text(s3.get_object(Bucket=bucket, Key=key)["Body"].read()) for key in keys}

    parts = stack.config | stack.config["stream"]
    buckets = [parts["bucket"], parts["failureBucket"], *more_buckets]
    parameters = [f"/sparse-index/{stack.name}/config", parts["pointerParameter"]]
    return {
        "tables": {name: table(name) for key, name in parts.items() if key.endswith("Table")},
        "buckets": {name: objects(name) for name in buckets},
        "parameters": {
            name: ssm.get_parameter(Name=name)["Parameter"]["Value"] for name in parameters
        },
    }


def restore(emulator: Emulator, account: Json) -> None:
    """Storage alone: functions and a time to live would act on today's date."""
    dynamodb, s3, ssm = map(emulator.client, ["dynamodb", "s3", "ssm"])
    for name, table in account["tables"].items():
        dynamodb.create_table(TableName=name, BillingMode="PAY_PER_REQUEST", **table["schema"])
        for item in table["items"]:
            dynamodb.put_item(TableName=name, Item=_with_binaries(item, b64decode))
    for name, objects in account["buckets"].items():
        s3.create_bucket(Bucket=name)
        for key, content in objects.items():
            s3.put_object(Bucket=name, Key=key, Body=b64decode(content))
    for name, value in account["parameters"].items():
        ssm.put_parameter(Name=name, Value=value, Type="String")


def _text(content: bytes) -> str:
    return b64encode(content).decode()


def _with_binaries(item: Json, convert: Callable[[Json], Json]) -> Json:
    return {name: {"B": convert(it["B"])} if "B" in it else it for name, it in item.items()}
