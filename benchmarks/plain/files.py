"""Files as a competent user would first write them: a sensor, four mapped tasks, ImageMagick."""

import os
import shutil
from pathlib import Path

from airflow.providers.standard.sensors.filesystem import FileSensor
from airflow.sdk import DAG, task, task_group

HOME = Path(os.environ["NIGHTDESK_HOME"])

with DAG("plain", schedule=None):
    landed = FileSensor(task_id="landed", filepath=f"{HOME}/landing/*.tif", poke_interval=1)

    @task
    def listing() -> list[str]:
        return sorted(map(str, (HOME / "landing").glob("*.tif")))

    @task
    def fetch(path: str) -> str:
        (folder := HOME / "private" / Path(path).stem).mkdir(parents=True)
        return str(shutil.move(path, folder))

    @task
    def parse(path: str) -> str:
        from benchmarks import imagemagick

        imagemagick.render(Path(path), HOME / "srgb.icc" if "colour" in path else None)
        return path

    @task
    def match(path: str) -> list[str]:
        code, day, _ = Path(path).stem.split("-")
        return [path, f"{code}/20{day[:2]}/{day[2:4]}/{day[4:]}"]

    @task
    def publish(placed: list[str]) -> None:
        path, folder = placed
        shutil.copytree(
            Path(path).parent, HOME / "public" / folder, ignore=shutil.ignore_patterns("*.tif")
        )

    @task_group
    def file(path: str) -> None:
        publish(match(parse(fetch(path))))  # type: ignore[arg-type]

    found = listing()
    landed >> found
    file.expand(path=found)
