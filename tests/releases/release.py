"""The fixtures of one release: a folder here, named for its commit."""

import gzip
import json
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..aws.harness import Json

HERE = Path(__file__).parent
FILES = "files.tar.gz"


@dataclass(frozen=True)
class Release:
    folder: Path

    @classmethod
    def all(cls) -> list[Self]:
        return [cls(files.parent) for files in sorted(HERE.glob(f"*/{FILES}"))]

    def read(self, name: str) -> Json:
        return json.loads(gzip.decompress((self.folder / f"{name}.json.gz").read_bytes()))

    def write(self, name: str, content: Json) -> None:
        text = json.dumps(content, indent=1, ensure_ascii=False)
        (self.folder / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))

    def pack(self, workspace: Path) -> None:
        def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
            entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
            return entry

        with tarfile.open(self.folder / FILES, "w:gz") as archive:
            for path in sorted(workspace.iterdir()):
                archive.add(path, path.name, filter=without_owner)

    def unpack(self, workspace: Path) -> None:
        with tarfile.open(self.folder / FILES) as archive:
            for entry in filter(tarfile.TarInfo.isfile, archive):
                content = archive.extractfile(entry)
                assert content
                (workspace / entry.name).parent.mkdir(parents=True, exist_ok=True)
                (workspace / entry.name).write_bytes(content.read())
