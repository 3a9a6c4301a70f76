"""A wheel, in an environment of its own outside the checkout, run by an ordinary user."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
import requests

from nightdesk.orchestration.local import free_port
from tests.files import samples
from tests.newsroom import ROOT, nightdesk
from tests.servers.base import IS_ROOT, eventually, program, running, server_folder

USER = {"user": "nobody", "group": "nogroup", "extra_groups": []} if IS_ROOT else {}
OWN_DAG = "from airflow.sdk import DAG\ndag = DAG('my_own')\n"


def install(environment):
    def uv(*arguments):
        command = [program("uv", "uv", ROOT / ".venv/bin"), "--quiet", *arguments]
        subprocess.run(command, cwd=environment.parent, check=True)

    # Root's own Python may be in a home folder that is closed to others.
    uv("venv", "--python", "/usr/bin/python3" if IS_ROOT else sys.executable, environment)
    uv("build", "--wheel", "--out-dir", "dist", ROOT)
    shutil.copy(ROOT / "requirements.txt", environment.parent)
    (wheel,) = environment.parent.glob("dist/*.whl")
    into = ["--python", environment / "bin/python", "--compile-bytecode"]
    uv("pip", "install", *into, "--constraints", "requirements.txt", wheel)
    return environment / "bin/nightdesk"


@pytest.mark.airflow
def test_a_wheel_makes_a_project_and_serves_it():
    with server_folder() as top:
        (folder := top / "with a space").mkdir()
        command, home, log = install(folder / "env"), folder / "my desk", top / "log"
        if IS_ROOT:
            shutil.chown(folder, "nobody")
        pages = free_port()
        ports = {"NIGHTDESK_AIRFLOW__PORT": str(free_port()), "NIGHTDESK_DIGEST__PORT": str(pages)}
        user = {"env": {"PATH": os.defpath, "HOME": str(folder), **ports}, **USER}

        subprocess.run([command, "init", "my desk"], cwd=folder, check=True, **user)
        (home / "dags/my_own.py").write_text(OWN_DAG)
        # As if it had been made by an installation that has since been removed.
        (home / "dags/nightdesk-dags").unlink()
        (home / "dags/nightdesk-dags").symlink_to(folder / "old env")

        with running([command, "run"], log, signal.SIGINT, cwd=home, **user) as run:
            eventually(lambda: "Ctrl-C" in log.read_text() or run.poll(), 240, log.read_text)
            assert run.poll() is None, log.read_text()
            url, password = re.search(r"Airflow is at (\S+)\. .* (\S+)", log.read_text()).groups()
            sign_in = {"username": "admin", "password": password}
            token = requests.post(f"{url}/auth/token", json=sign_in).json()["access_token"]

            def get(path):
                return requests.get(f"{url}/{path}", headers={"Authorization": f"Bearer {token}"})

            dags = {"my_own", *(path.stem for path in ROOT.glob("dags/*.py"))}
            eventually(lambda: {d["dag_id"] for d in get("api/v2/dags").json()["dags"]} == dags, 90)
            eventually((home / "var/landing").exists, 90)
            (home / "var/landing/unknown.png").write_bytes(samples.comic())
            eventually(lambda: "unknown.png" in get("nightdesk/items?state=held").text, 150)
            assert requests.get(f"http://127.0.0.1:{pages}/").status_code == 200
        assert run.returncode == 0


def test_init_adds_what_is_missing_and_overwrites_nothing(tmp_path):
    (tmp_path / "nightdesk.toml").write_text("# mine")
    assert nightdesk("init", tmp_path).returncode == 0
    assert (tmp_path / "nightdesk.toml").read_text() == "# mine"
    assert (tmp_path / "include/parsers").is_dir()
    assert (tmp_path / ".env").stat().st_mode & 0o777 == 0o600
    assert nightdesk("init", tmp_path / ".env").stderr.startswith("Cannot make a project")


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("site.timezone = 'Europe/Londn'", "site.timezone"),
        ("storage.public = 'nosuch://bucket'", "storage.public"),
        ("storage.private = 'nightdesk.toml/private'", "Cannot use"),
    ],
)
def test_a_bad_setting_is_one_clear_line(tmp_path, setting, words):
    (tmp_path / "nightdesk.toml").write_text(f"{setting}\ndigest.port = {free_port()}")
    done = nightdesk("run", home=tmp_path, timeout=60)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert words in done.stderr
