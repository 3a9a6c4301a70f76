"""Clippings as a competent user would first write them: four mapped tasks for each link."""

import os
from pathlib import Path

from airflow.sdk import DAG, get_current_context, task, task_group

HOME = Path(os.environ["NIGHTDESK_HOME"])

with DAG("plain", schedule=None):

    @task
    def links() -> list[str]:
        import email
        from email import policy
        from urllib.parse import parse_qs, urlsplit

        from bs4 import BeautifulSoup

        raw = Path(get_current_context()["dag_run"].conf["mail"]).read_bytes()  # type: ignore[index]
        body = email.message_from_bytes(raw, policy=policy.default).get_body(["html"])
        anchors = BeautifulSoup(body.get_content() if body else "", "lxml").select("[itemprop=url]")
        return [parse_qs(urlsplit(str(a["href"])).query)["url"][0] for a in anchors]

    @task
    def fetch(url: str) -> str:
        from hashlib import sha256
        from urllib.parse import urlsplit

        import requests

        parts = urlsplit(url)  # not every resolver knows that *.localhost is this machine
        local = f"http://127.0.0.1:{parts.port}{parts.path}"
        answer = requests.get(local, headers={"Host": parts.netloc}, timeout=30)
        answer.raise_for_status()
        (path := HOME / f"{sha256(url.encode()).hexdigest()}.html").write_bytes(answer.content)
        return str(path)

    @task(multiple_outputs=False)
    def parse(path: str) -> dict[str, str]:
        import json

        import trafilatura

        page = Path(path).read_bytes()
        found = json.loads(
            trafilatura.extract(page, output_format="json", with_metadata=True) or ""
        )
        return {name: found[name] for name in ("title", "date", "text")}

    @task(multiple_outputs=False)
    def match(article: dict[str, str]) -> dict[str, str]:
        names = (HOME / "names.txt").read_text().splitlines()
        return article | {"entity": max(names, key=article["text"].count)}

    @task
    def publish(article: dict[str, str]) -> None:
        from sqlalchemy import create_engine, text

        engine = create_engine(f"sqlite:///{HOME}/plain.db", connect_args={"timeout": 60})
        with engine.begin() as tx:
            tx.execute(text("INSERT INTO posts VALUES (:title, :date, :text, :entity)"), article)

    @task_group
    def link(url: str) -> None:
        publish(match(parse(fetch(url))))  # type: ignore[arg-type]

    link.expand(url=links())
