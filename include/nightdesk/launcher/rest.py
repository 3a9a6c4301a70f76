"""A client of Airflow's REST API."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import requests

from nightdesk.outcomes import Fault


class Rest:
    def __init__(self, url: str, user: str, password: str) -> None:
        self._url, self._sign_in = url, {"username": user, "password": password}
        self._session = requests.Session()
        self._session.trust_env = False

    def __call__(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        if "Authorization" not in self._session.headers:
            self._session.headers["Authorization"] = f"Bearer {self.token()}"
        url = f"{self._url}/api/v2/{path}"
        answer = self._session.request(method, url, json=body, params=query, timeout=60)
        if not answer.ok:
            raise Fault(f"Airflow answered {answer.status_code}: {answer.text[:500]}")
        return answer.json() if answer.content else None

    def token(self) -> str:
        answer = self._session.post(f"{self._url}/auth/token", json=self._sign_in, timeout=60)
        answer.raise_for_status()
        return str(answer.json()["access_token"])

    def parse_dags_again(self, dag_ids: Collection[str]) -> None:
        """A DAG that Airflow has never seen has to wait until all the files are parsed again."""
        self._session.headers.pop("Authorization", None)  # a token lasts only a day
        for dag in self("GET", "dags", tags="nightdesk", exclude_stale=False)["dags"]:
            if dag["dag_id"] in dag_ids:
                with suppress(Fault):  # it is waiting to be parsed already
                    self("PUT", f"parseDagFile/{dag['file_token']}")

    def healthy(self) -> set[str]:
        """The components that show signs of life, by the names of their commands."""
        try:
            health = self._session.get(f"{self._url}/api/v2/monitor/health", timeout=5).json()
        except requests.RequestException:
            return set()
        others = ("scheduler", "dag_processor", "triggerer")
        alive = [name for name in others if health.get(name, {}).get("status") == "healthy"]
        return {"api-server", *(name.replace("_", "-") for name in alive)}
