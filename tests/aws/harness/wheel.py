"""A wheel of the debug build, since maturin would compile everything again."""

import subprocess
import tempfile
from pathlib import Path
from zipfile import ZipFile

from . import ROOT

NAME = "sparse_index-0.1.0-cp311-abi3-linux_x86_64.whl"
DESCRIPTION = {
    "METADATA": "Metadata-Version: 2.1\nName: sparse-index\nVersion: 0.1.0\n",
    "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: cp311-abi3-linux_x86_64\n",
    "RECORD": "",
}


def write(binaries: Path, folder: Path) -> None:
    with ZipFile(folder / NAME, "w") as wheel, tempfile.NamedTemporaryFile() as small:
        for file in (ROOT / "python").glob("sparse_index/**/*.py"):
            wheel.write(file, file.relative_to(ROOT / "python"))
        subprocess.run(
            ["strip", "-o", small.name, binaries / "libsparse_index_native.so"], check=True
        )
        wheel.write(small.name, "sparse_index/_native.abi3.so")
        for name, text in DESCRIPTION.items():
            wheel.writestr(f"sparse_index-0.1.0.dist-info/{name}", text)
