"""Past runs. Luigi's own list of them reaches back one day, and links to nothing older."""

from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from luigi.configuration import LuigiTomlParser, get_config
from tornado.web import RequestHandler

from pipeline.core.page import shell

HOW_TO_ADD = (
    "Past runs are not kept. The [history] extra adds them: "
    'in the project\'s folder, run pip install ".[history]"'
)
_TASKS_A_PAGE = 200


def open_history(folder: Path) -> Any:
    """None without the SQLAlchemy that Luigi's history needs, or if luigi.cfg turns it off."""
    config = get_config()
    try:
        is_possible = version("sqlalchemy").startswith("1.")
    except PackageNotFoundError:
        is_possible = False
    if not (is_possible and config.getboolean("scheduler", "record_task_history", True)):
        return None
    from luigi.db_task_history import DbTaskHistory

    if not config.has_option("task_history", "db_connection"):
        url = f"sqlite:///{folder / 'history.db'}"
        is_literal = isinstance(config, LuigiTomlParser)
        config.set("task_history", "db_connection", url if is_literal else url.replace("%", "%%"))
    return DbTaskHistory()


def route(scheduler: Any) -> tuple[str, type[RequestHandler], dict[str, Any]]:
    """Without a history, Luigi's other pages of it would fail, so ours takes their place."""
    if scheduler.has_task_history():
        return "/history/?", _PastRuns, {"history": scheduler.task_history}
    return "/(?:history|tasklist).*", _PastRuns, {"history": None}


class _PastRuns(RequestHandler):
    def initialize(self, history: Any) -> None:
        self._history = history

    def get(self) -> None:
        template = Path(__file__).with_name("history.html")
        if self._history is None:
            self.write(shell.render(template, lead=HOW_TO_ADD, tasks=[], older=None))
            return
        from luigi.db_task_history import TaskEvent, TaskRecord
        from sqlalchemy import func

        asked = self.get_argument("skip", "0")
        skip = int(asked) if asked.isdecimal() and len(asked) < 10 else 0
        with self._history.session_factory() as session:
            query = session.query(TaskRecord).join(TaskEvent).group_by(TaskRecord.id)
            tasks = query.order_by(func.max(TaskEvent.ts).desc())[skip : skip + _TASKS_A_PAGE + 1]
            older = skip + _TASKS_A_PAGE if len(tasks) > _TASKS_A_PAGE else None
            lead = "Every task that this scheduler has seen, the latest first."
            self.write(shell.render(template, lead=lead, tasks=tasks[:_TASKS_A_PAGE], older=older))
