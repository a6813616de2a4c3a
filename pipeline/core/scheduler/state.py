"""Luigi's scheduler, made to keep a failure on show, and to save what it knows as it goes."""

import json
import math
import pickle
import re
import shlex
from pathlib import Path
from typing import Any

from luigi.scheduler import Scheduler
from luigi.task_status import FAILED, RUNNING

from pipeline.core.tasks.options import flag

_WORKER_GONE = "Its worker stopped answering: it was killed, or its machine went down."
_EXPANDED_IN_QUOTES = re.compile(r"[$`!\x00-\x1f]")


class NightScheduler(Scheduler):  # type: ignore[misc]
    _has_changes = False

    def _prune_tasks(self) -> None:
        """A failed task goes back to PENDING for a retry. That needs a worker that is waiting."""
        for task in self._state.get_active_tasks_by_status(FAILED):
            if not task.workers:
                task.retry = math.inf
        running = list(self._state.get_active_tasks_by_status(RUNNING))
        super()._prune_tasks()
        for task in (task for task in running if task.status == FAILED):
            task.expl = json.dumps(_WORKER_GONE)
            self._update_task_history(task, FAILED)

    def _update_task_history(self, *args: Any, **kwargs: Any) -> None:
        """Luigi calls this at each change of a task's status."""
        self._has_changes = True
        super()._update_task_history(*args, **kwargs)

    def fetch_error(self, task_id: str, **kwargs: Any) -> Any:
        """The page's "Command to re-run" uses double quotes, inside which a shell expands text."""
        answer = super().fetch_error(task_id, **kwargs)
        params = answer.get("taskParams") or {}
        if any(_EXPANDED_IN_QUOTES.search(str(value)) for value in params.values()):
            words = shlex.join(f"{flag(name)}={value}" for name, value in params.items())
            answer |= {"taskFamily": f"{answer['taskFamily']} {words}", "taskParams": {}}
        return answer

    def save_changes(self) -> None:
        """Luigi saves only at a clean stop, and then in place."""
        if self._has_changes:
            draft = Path(f"{self._config.state_path}.new")
            draft.write_bytes(pickle.dumps(self._state.get_state()))
            draft.replace(self._config.state_path)
            self._has_changes = False

    def dump(self) -> None:
        self._has_changes = True
        self.save_changes()
        if self._config.batch_emails:
            self._email_batcher.send_email()
