import argparse
import json
import os
import signal
import sys
from pathlib import Path

import pytest

from tests.drills.drill import SETUPS, drill


def main():
    parser = argparse.ArgumentParser(prog="make drill ARGS=", description="See docs/drills.md.")
    parser.add_argument("--setup", choices=SETUPS, default="default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--only", nargs="+", metavar="FAULT", help="such as: task scheduler")
    parser.add_argument("--retry-seconds", type=int, default=3, help="Nightdesk's own is 20")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy the project and logs here")
    options = parser.parse_args()

    # The developer's own connections must never reach a drill.
    for name in [name for name in os.environ if name.startswith(("AIRFLOW", "NIGHTDESK_"))]:
        del os.environ[name]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with drill(options.setup, options.seed, options.retry_seconds, options.keep) as it:
            figures = it.run(it.deal(options.faults, options.only))
    except pytest.skip.Exception as missing:
        sys.exit(f"The drill {missing}")
    print(json.dumps({"setup": options.setup, "seed": options.seed} | figures))
    sys.exit(bool(figures["problems"]))


main()
