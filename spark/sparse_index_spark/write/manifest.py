"""The manifest. It is written last, so its presence marks a finished build."""

import json
import secrets
import zlib
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta

from sparse_index_spark.cells.calendar import day_text
from sparse_index_spark.options import ExtraOptions
from sparse_index_spark.write.files import DataFile
from sparse_index_spark.write.tenants import Totals

FORMAT = 1
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def new_generation_id(started: datetime) -> str:
    return f"{started:%Y%m%dT%H%M%S}.{started.microsecond // 1000:03}Z-{secrets.token_hex(4)}"


@dataclass(frozen=True)
class Manifest:
    generation: str
    window: range
    timezone: str
    complete_until: datetime | None
    is_scheduled: bool
    totals: Totals
    extras: ExtraOptions
    # Over `repeats/` and `paths/` together.
    extra_totals: Totals
    # By folder.
    files: dict[str, list[DataFile]]

    @property
    def as_of(self) -> str:
        return day_text(self.window[-1])

    def summary(self) -> dict[str, object]:
        return {
            "generation": self.generation,
            "as_of": self.as_of,
            "horizon_days": len(self.window),
            "timezone": self.timezone,
            "complete_until": self.complete_until and _rfc_3339(self.complete_until),
            "totals": asdict(self.totals),
            **({"origin": {"scheduled": True}} if self.is_scheduled else {}),
            **({"extras": self._extras()} if self.extras.has_any else {}),
        }

    def to_json(self) -> bytes:
        files = {folder: files for folder, files in self.files.items() if files}
        keys = "".join(f"{file['first_tenant']}\n{file['first_user']}\n" for file in files["users"])
        checksums = {"checksum": self._checksum(), "keys_checksum": zlib.crc32(keys.encode())}
        stored = {"format": FORMAT, **checksums, **self.summary(), **files}
        return json.dumps(stored, indent=2, ensure_ascii=False).encode()

    def _extras(self) -> dict[str, object]:
        return {
            "built_by": self.generation,
            "as_of": self.as_of,
            "horizon_days": len(self.window),
            "count_up_to": self.extras.count_up_to,
            "path_windows": self.extras.path_windows,
            "has_values": self.extras.has_values,
            "totals": asdict(self.extra_totals),
        }

    def _checksum(self) -> int:
        milliseconds = int(((self.complete_until or EPOCH) - EPOCH) / timedelta(milliseconds=1))
        covered = [self.generation, self.as_of, len(self.window), self.timezone, milliseconds]
        if (extras := self.extras).has_any:
            covered += [self.as_of, len(self.window), extras.count_up_to, *extras.path_windows]
        return zlib.crc32(" ".join(map(str, covered)).encode())


def _rfc_3339(time: datetime) -> str:
    text = time.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="microseconds")
    return text.rstrip("0").removesuffix(".") + "Z"
