"""What today's code has lost of a release. An addition is no loss, and nor is new wording."""

import re
from collections.abc import Iterator

from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

from ..aws.harness import Json
from ..aws.harness.environment import REGION

PROSE = {"description", "summary", "title", "example", "examples", "info"}
STORES = {"AWS::DynamoDB::Table", "AWS::S3::Bucket", "AWS::SSM::Parameter"}
# CloudFormation's guide adds the first two to those of its schemas. A change of the last makes a
# new stream, which lacks the old one's records.
ALSO_FIXED = ["AttributeDefinitions", "LocalSecondaryIndexes", "StreamSpecification"]
OPTION = re.compile(r"^ {2,6}((?:-\w, )?--[\w-]+)( <)?(.*?)(?=^ {2,6}-|^\S|\Z)", re.M | re.S)


def in_answer(old: Json, new: Json, path: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from in_answer(value, new[key], f"{path}/{key}")
            else:
                yield f"{path}/{key} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for position, (value, now) in enumerate(zip(old, new, strict=True)):
            yield from in_answer(value, now, f"{path}/{position}")
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield f"{path} was {old!r:.200}, and is {new!r:.200}"


def commands_in(help_text: str) -> list[str]:
    section = help_text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    return [name for name in re.findall(r"^  (\S+)", section, re.M) if name != "help"]


def in_help(old: str, new: str) -> Iterator[str]:
    yield from (f"{name} is gone" for name in commands_in(old) if name not in commands_in(new))
    yield from (f"{name} is now required" for name in _required(new)[len(_required(old)) :])
    options = _options(new)
    for name, (takes_value, text) in _options(old).items():
        if name not in options:
            yield f"{name} is gone"
        elif takes_value != options[name][0]:
            yield f"{name} has gained or lost its value"
        else:
            # A default in several words is wording.
            listed = re.findall(r"\[(?:default|possible values): (\S+(?:, \S+)*)\]", text)
            words = {word.rstrip(".:") for word in re.split(r"[\s,;\[\]()]+", options[name][1])}
            values = [value for values in listed for value in values.split(", ")]
            yield from (f"{name} has lost {value}" for value in values if value not in words)


def _options(help_text: str) -> dict[str, tuple[bool, str]]:
    return {
        name: (bool(value), " ".join(text.split()))
        for names, value, text in OPTION.findall(help_text)
        for name in names.split(", ")
    }


def _required(help_text: str) -> list[str]:
    usage = help_text.partition("Usage:")[2].partition("\n")[0]
    # A choice such as `<--days <DAYS>|--since <DATE>>` is one requirement.
    return re.findall(r"<(?:[^<>]|<[^>]+>)+>", re.sub(r"\[[^]]*\]", "", usage))


def in_openapi(old: Json, new: Json) -> Iterator[str]:
    """References are followed, so a schema may be renamed or moved."""

    def walk(was: Json, now: Json, path: str, open_pairs: frozenset[Json]) -> Iterator[str]:
        was, now = _resolved(was, old), _resolved(now, new)
        if (pair := (id(was), id(now))) in open_pairs:
            return
        open_pairs |= {pair}
        if isinstance(was, dict) and isinstance(now, dict):
            for key in was if path.endswith("/properties") else was.keys() - PROSE:
                if key in now:
                    yield from walk(was[key], now[key], f"{path}/{key}", open_pairs)
                else:
                    yield f"{path}/{key} is gone"
        elif isinstance(was, list) and isinstance(now, list):
            for entry in was:
                if all(any(walk(entry, other, path, open_pairs)) for other in now):
                    yield f"{path} has lost {entry!r:.200}"
        else:
            yield from in_answer(was, now, path)

    return walk(old["paths"], new["paths"], "", frozenset())


def _resolved(value: Json, document: Json) -> Json:
    if not (isinstance(value, dict) and "$ref" in value):
        return value
    target = document
    for key in value["$ref"].split("/")[1:]:
        target = target[key]
    return _resolved(target, document)


def in_template(old: Json, new: Json) -> Iterator[str]:
    """What a deploy of `new` over `old` would replace, remove or reset."""
    for name, resource in old["Resources"].items():
        if resource["Type"] in STORES:
            was, now = _fixed(resource), new["Resources"].get(name)
            yield from in_answer(was, now and _fixed(now), name)


def _fixed(resource: Json) -> Json:
    schema = PROVIDER_SCHEMA_MANAGER.get_resource_schema(REGION, resource["Type"]).schema
    paths = schema["createOnlyProperties"] + schema.get("conditionalCreateOnlyProperties", [])
    names = [path.split("/")[2] for path in paths] + ALSO_FIXED
    properties = resource.get("Properties", {})
    fixed = {name: properties.get(name) for name in names}
    fixed |= {
        key: resource.get(key)
        for key in ["Type", "Condition", "DeletionPolicy", "UpdateReplacePolicy"]
    }
    # Any update of the pointer puts its first value back.
    fixed["Pointer"] = sorted(properties.items()) if properties.get("Value") == "none" else None
    # As text, since here an addition is a change too.
    return {name: repr(value) for name, value in fixed.items()}
