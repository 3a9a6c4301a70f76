import os
import subprocess
import sys

import pytest

from tests.publish.test_targets import documented_target

pytestmark = pytest.mark.airflow

CLIP_OFFLINE = """
import pathlib, socket, sys, threading
from nightdesk.orchestration.warm_up import clip_sample, define_sample_dag
socket.getaddrinfo = socket.create_connection = None
define_sample_dag()
print(clip_sample(pathlib.Path(sys.argv[1])).state, threading.active_count())
"""


def test_the_sample_is_published_without_a_request_a_thread_or_an_installed_target(tmp_path):
    (about := tmp_path / "our_pages-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: our-pages\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[nightdesk.targets]\npages = our_pages\n")
    (tmp_path / "our_pages.py").write_text(documented_target())
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "AIRFLOW_HOME": str(tmp_path)}
    command = [sys.executable, "-c", CLIP_OFFLINE, tmp_path]
    assert subprocess.check_output(command, env=environment).endswith(b"published 1\n")
    assert not (tmp_path / "var/pages").exists()
