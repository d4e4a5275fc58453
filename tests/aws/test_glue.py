"""The Glue job as Glue would start it: its role, its files and its arguments, on Spark 3.5."""

import subprocess
import sys
from pathlib import Path

import pyspark

from .live_index import recent_events

SPARK_HOME = Path(pyspark.__file__).parent


def test_the_job_builds_what_the_stack_then_serves(live, emulator, tmp_path):
    s3 = emulator.client("s3")
    job = emulator.client("glue").get_job(JobName=f"{live.stack.name}-build")["Job"]
    arguments = job["DefaultArguments"] | job["NonOverridableArguments"]

    def download(url):
        bucket, _, key = url.removeprefix("s3://").partition("/")
        (tmp_path / key).write_bytes(s3.get_object(Bucket=bucket, Key=key)["Body"].read())
        return tmp_path / key

    events = recent_events(1, ["books", "shoes"], 60)
    s3.create_bucket(Bucket="glue-lake")
    for number, some in enumerate([events[::2], events[1::2]]):
        s3.put_object(
            Bucket="glue-lake", Key=f"events/{number}", Body=live.csv_of(some).read_bytes()
        )

    wheel = download(arguments["--additional-python-modules"])
    install = ["pip", "install", "--quiet", "--no-index", "--target", tmp_path / "site", wheel]
    subprocess.run([sys.executable, "-m", *install], check=True)
    command = [
        *(SPARK_HOME / "bin" / "spark-submit", "--master", "local[1]"),
        *("--conf", "spark.ui.enabled=false", "--driver-java-options", "-XX:TieredStopAtLevel=1"),
        *("--py-files", download(arguments["--extra-py-files"])),
        download(job["Command"]["ScriptLocation"]),
        *("--JOB_RUN_ID", "jr_1", *(word for pair in arguments.items() for word in pair)),
    ]
    environment = emulator.assume(job["Role"]) | {
        "PYTHONPATH": str(tmp_path / "site"),
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_HOME": str(SPARK_HOME),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    [manifest] = [key for key in live.stack.object_keys() if key.endswith("manifest.json")]
    generation = manifest.split("/")[1]
    live.stack.wait_until_published(generation)
    # The journal is younger than the lag that the job vouches for.
    live.assert_counts(generation, events, live=False)
