"""One call of an AWS service, and the permissions that it takes."""

import json
import re
import time
from dataclasses import dataclass, field
from email.message import Message
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

from . import Json
from .environment import ACCOUNT, REGION

S3_OBJECT_OPERATIONS = {"GET": "GetObject", "PUT": "PutObject", "DELETE": "DeleteObject"}


class Permission(NamedTuple):
    action: str
    resource: str


@dataclass(frozen=True)
class Call:
    method: str
    target: str
    headers: Message
    body: bytes
    received: float = field(default_factory=time.monotonic)
    # Empty until it has come.
    reply: bytearray = field(default_factory=bytearray, repr=False, compare=False)

    @property
    def caller(self) -> str:
        """The caller's AWS_SDK_UA_APP_ID, if it has one."""
        agent = f"{self.headers['User-Agent']} {self.headers['X-Amz-User-Agent']}"
        return found[1] if (found := re.search(r"\bapp/(\S+)", agent)) else ""

    @property
    def service(self) -> str:
        found = re.search(r"/([^/]+)/aws4_request", self.headers.get("Authorization", ""))
        return found[1] if found else ""

    @property
    def operation(self) -> str:
        """As in the service's API, or the request line if it is none that the product calls."""
        url = urlsplit(self.target)
        query = parse_qs(url.query, keep_blank_values=True).keys() - {"x-id"}
        if named := self.headers.get("X-Amz-Target"):
            return named.rpartition(".")[2]
        if self.service == "lambda" and url.path.endswith("/invocations"):
            return "Invoke"
        if self.service == "s3" and "list-type" in query:
            return "ListObjectsV2"
        if self.service == "s3" and "delete" in query:
            return "DeleteObjects"
        if self.service == "s3" and not query and self.method in S3_OBJECT_OPERATIONS:
            return S3_OBJECT_OPERATIONS[self.method]
        return f"{self.method} {self.target}"

    def json(self) -> Json:
        return json.loads(self.body)

    def permissions(self) -> set[Permission]:
        """What IAM checks before this call, by AWS's service authorisation reference."""
        path = unquote(urlsplit(self.target).path).strip("/")
        here = f"arn:aws:{self.service}:{REGION}:{ACCOUNT}"
        action = self.operation
        match self.service, self.operation:
            case "dynamodb", "BatchGetItem" | "BatchWriteItem":
                resources = [f"{here}:table/{table}" for table in self.json()["RequestItems"]]
            case "dynamodb", "GetItem" | "PutItem" | "Query" | "Scan":
                resources = [f"{here}:table/{self.json()['TableName']}"]
            case "dynamodb", "TransactWriteItems":
                tables = {entry["Put"]["TableName"] for entry in self.json()["TransactItems"]}
                action, resources = "PutItem", [f"{here}:table/{table}" for table in tables]
            case "ssm", "GetParameter" | "PutParameter":
                resources = [f"{here}:parameter{self.json()['Name']}"]
            case "lambda", "Invoke":
                action, resources = "InvokeFunction", [f"{here}:function:{path.split('/')[2]}"]
            case "s3", "GetObject" | "PutObject" | "DeleteObject":
                resources = [f"arn:aws:s3:::{path}"]
            case "s3", "ListObjectsV2":
                action, resources = "ListBucket", [f"arn:aws:s3:::{path}"]
            case "s3", "DeleteObjects":
                keys = re.findall(r"<Key>(.*?)</Key>", self.body.decode())
                action, resources = "DeleteObject", [f"arn:aws:s3:::{path}/{key}" for key in keys]
            case unknown:
                raise LookupError(f"add the permissions that {unknown} takes")
        return {Permission(f"{self.service}:{action}", resource) for resource in resources}
