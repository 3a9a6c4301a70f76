"""Imports point one way."""

import ast
import re

from tests.newsroom import ROOT

PACKAGE = ROOT / "include" / "nightdesk"
# Each may import those after it, but no job another. Whatever is not named is at the bottom.
LAYERS = [
    *("cli", "demo", "workshop", "launcher", "orchestration", "web", "upkeep", "reports"),
    "lists",
    *("press", "files", "digest", "pipeline", "inbox", "publish", "project", "store"),
    *("sheets", "parsing", "net", "settings"),
]
JOBS = {"press", "files", "digest"}
TUNING = PACKAGE / "launcher" / "tuning"
# By "Public Interface for Airflow 3.0+" in Airflow's docs. Of the Task SDK, the names that it
# exports count, and these few modules.
PUBLIC = re.compile(
    r"airflow\.(sdk\.(exceptions\.|types\.|observability\.)?\w+$"
    r"|(timetables|triggers|providers\.standard)\.|plugins_manager\.AirflowPlugin$"
    r"|api_fastapi\.auth\.managers\.)"
)
# Each other module that a file may import, and why.
EXCEPTIONS = {
    "context.py": {
        "airflow.sdk.execution_time.supervisor": "The public way to get a Connection reports a "
        "secrets backend that is down as a missing Connection, and the store would become SQLite.",
    },
    "runs.py": {
        "airflow.sdk.execution_time.task_runner": "A trigger has no other way to ask whether a "
        "run has ended. The standard provider's triggers do the same.",
    },
    # It is imported only when the desk is opened, so a change in Airflow can stop no DAG.
    "desk.py": {
        "airflow.api_fastapi.app": "It has the auth manager, and the path that Airflow serves.",
        "airflow.api_fastapi.core_api.security": "Airflow leaves a plugin's sign-in to the plugin.",
        "airflow.api.common": "For Airflow's health, without a request to its own server.",
        "airflow.models": "Paused DAGs and open runs. Over REST, an editor would need more rights.",
        "airflow.utils.session": "For those queries.",
    },
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def depth(name):
    return LAYERS.index(name) if name in LAYERS else len(LAYERS)


def test_no_module_imports_from_above_and_only_orchestration_and_tuning_import_airflow():
    wrong = []
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__main__.py"}:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        is_glue = own == "orchestration" or path.parent == TUNING
        for name in imports(path):
            top, _, rest = name.partition(".")
            upwards = top == "nightdesk" and depth(rest.partition(".")[0]) < depth(own)
            sideways = top == "nightdesk" and len({own, rest.partition(".")[0]} & JOBS) == 2
            if upwards or sideways or (top == "airflow" and not is_glue):
                wrong.append(f"{path.relative_to(PACKAGE)} imports {name}")
    assert wrong == []


def test_only_the_launchers_tuning_and_the_listed_exceptions_go_beyond_airflows_public_modules():
    folders = PACKAGE, *(ROOT / name for name in ("dags", "plugins", "examples"))
    paths = (path for folder in folders for path in folder.rglob("*.py") if path.parent != TUNING)
    private = {
        (path.name, next((m for m in EXCEPTIONS.get(path.name, ()) if name.startswith(m)), name))
        for path in paths
        for name in imports(path)
        if name.partition(".")[0] == "airflow" and ("._" in name or not PUBLIC.match(name))
    }
    assert private == {(file, module) for file in EXCEPTIONS for module in EXCEPTIONS[file]}


def test_a_digest_mail_passes_through_its_folders_in_one_direction():
    order = ["signing", "sources", "subscribers", "editions", "bounces", "mail", "nightly"]
    for path in set(PACKAGE.glob("digest/**/*.py")) - {PACKAGE / "digest/__init__.py"}:
        own = path.relative_to(PACKAGE).parts[1].removesuffix(".py")
        used = {
            name.split(".")[2] for name in imports(path) if name.startswith("nightdesk.digest.")
        }
        assert used <= set(order[: order.index(own) + 1]), path


def modules_with(pattern):
    found = (path for path in PACKAGE.rglob("*.py") if re.search(pattern, path.read_text()))
    return {str(path.relative_to(PACKAGE)) for path in found if "migrations" not in path.parts}


def test_sql_is_written_as_text_only_in_its_own_files_and_to_set_up_a_database():
    assert modules_with(r"\b(SELECT|INSERT INTO|UPDATE|DELETE FROM) ") == {
        *("store/copying.py", "store/database.py", "store/increments.py"),
        *("store/postgres.py", "orchestration/sqlite.py"),
    }


def test_wordpress_is_named_only_in_its_package_and_where_it_is_set_up():
    outside = {name for name in modules_with("(?i)wordpress") if "wordpress/" not in name}
    assert outside == {
        *("settings.py", "publish/registry.py", "cli/ingest.py", "press/register.py"),
        *("orchestration/provider.py", "orchestration/hooks.py"),
    }
