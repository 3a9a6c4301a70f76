"""The review desk's place in Airflow's API server: its sign-ins, its health and its runs."""

from collections.abc import Iterator

from airflow.api.common.airflow_health import get_airflow_health
from airflow.api_fastapi.app import API_ROOT_PATH, get_auth_manager
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import bearer_scheme, get_user
from airflow.models import DagModel, DagRun, TaskInstance
from airflow.utils.session import create_session
from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select
from sqlalchemy.orm import Session

from nightdesk.connections import AskAirflow
from nightdesk.orchestration.context import ask_airflow
from nightdesk.upkeep import dags
from nightdesk.upkeep.dags import DAILY_DAGS, WATCHERS
from nightdesk.web.desk.host import User

DIGEST = "nightly_digest"


class AirflowHost:
    root = API_ROOT_PATH
    ask_airflow: AskAirflow | None = staticmethod(ask_airflow)

    async def identify(self, request: Request) -> User | None:
        try:
            user = await get_user(request, None, await bearer_scheme(request))
        except HTTPException:
            return None
        return await run_in_threadpool(_rights, user)

    def troubles(self) -> list[tuple[str, str]]:
        health = get_airflow_health()
        stopped = [
            part for part in ("scheduler", "triggerer") if health[part]["status"] != "healthy"
        ]
        with create_session() as session:
            return [(f"Airflow's {part} has stopped.", "") for part in stopped] + list(
                _paused_or_failing(session)
            )

    def is_sending(self) -> bool:
        under_way = DagRun.dag_id == DIGEST, DagRun.state.in_(["queued", "running"])
        with create_session() as session:
            return bool(session.scalar(select(DagRun.id).where(*under_way).limit(1)))

    def paused(self) -> set[str]:
        with create_session() as session:
            return set(session.scalars(select(DagModel.dag_id).where(DagModel.is_paused)))


def _rights(user: BaseUser) -> User:
    """By what they may do with runs. As a custom view, a viewer's POST would pass."""
    manager = get_auth_manager()
    may_view, may_edit = (
        all(
            manager.is_authorized_dag(
                method=method,
                access_entity=DagAccessEntity.RUN,
                details=DagDetails(id=dag),
                user=user,
            )
            for dag in DAILY_DAGS
        )
        for method in ("GET", "POST")
    )
    return User(user.get_name(), may_view, may_view and may_edit)


def _paused_or_failing(session: Session) -> Iterator[tuple[str, str]]:
    in_use = dags.in_use_now()
    ours = DagModel.dag_id.in_(list(filter(in_use.get, [*DAILY_DAGS, *WATCHERS])))
    for dag in session.scalars(select(DagModel.dag_id).where(ours, DagModel.is_paused)):
        yield f"The DAG {dag} is paused.", f"dags/{dag}"
    for dag in filter(in_use.get, WATCHERS):
        latest = select(DagRun.run_id).filter_by(dag_id=dag).order_by(DagRun.id.desc()).limit(1)
        task = select(TaskInstance.state).filter_by(dag_id=dag, run_id=latest.scalar_subquery())
        if session.scalar(task) in ("failed", "up_for_retry"):
            yield f"The watcher {dag} is failing. Its log says why.", f"dags/{dag}"
