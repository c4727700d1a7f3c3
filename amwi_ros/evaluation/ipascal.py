"""Runs iPASCAL: from the data set, beside the paper's rule and its naive baseline, or from a recording."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from amwi_ros.evaluation.cases import Cases
from amwi_ros.evaluation.ipascal_scores import TaskScore, report
from amwi_ros.evaluation.ipascal_stream import ORDERS, Query, Stream, Task
from amwi_ros.evaluation.report import Report
from amwi_ros.evaluation.trial import Learner, Lesson, Trial, refuse_known
from amwi_ros.evaluation.voc import IPASCAL_BASE, IPASCAL_ORDERS, NAMES

NEW_NAMES = tuple(NAMES[value] for value in IPASCAL_ORDERS[0])
COMPARISONS: dict[str, dict[str, Any]] = {
    **{f"naive {steps}": {"rule": "naive", "alpha": None, "finetune_steps": steps} for steps in (1, 10)},
    **{f"alpha {alpha}": {"rule": "paper", "alpha": alpha, "finetune_steps": 0} for alpha in (0.05, 0.2, 0.5, 0.9)},
}


def knows_base(learner: Learner) -> bool:
    """Whether base training has taken the place of the base lessons."""
    return {NAMES[value] for value in IPASCAL_BASE} <= set(learner.classes.values())


def evaluate(
    trial: Trial, stream: Stream, orders: Sequence[int] = ORDERS, compare: str = "task", last_only: bool = False
) -> Report:
    """Score the model on the stream, after every task or after the last only.

    The COMPARISONS run on the same features. `compare` says on which val images: "all", the "task"'s, or "none".
    """
    worst = Cases()
    runs = _play(trial, stream, orders, "iPASCAL", True, last_only, worst)
    others = {
        other: _play(trial.varied(**options), stream, orders, other, compare == "all", last_only, None)
        for other, options in COMPARISONS.items()
        if compare != "none"
    }
    return report(trial.options, runs, worst, others)


def replay(learner: Learner, events: Iterable[Task | Lesson | Query], options: Mapping[str, Any]) -> Report:
    """Score one order as it was recorded: each task, then its lessons, then its queries."""
    refuse_known(learner, NEW_NAMES)
    trained = knows_base(learner)
    run: list[TaskScore] = []
    for event in events:
        if isinstance(event, Task):
            run.append(TaskScore(event))
            worst = Cases()
        elif not run:
            raise ValueError("the stream does not begin with a task marker")
        elif isinstance(event, Query):
            run[-1].ask(learner, [event], worst)
        elif run[-1].task.number or not trained:
            learner.teach_many([event])
    return report(options, [run], worst)


def _play(
    trial: Trial, stream: Stream, orders: Sequence[int], caption: str, whole: bool, last_only: bool, worst: Cases | None
) -> list[list[TaskScore]]:
    def score(learner: Learner, task: Task) -> TaskScore:
        last = task.number == stream.tasks
        if not last and (last_only or not (whole or task.number)):
            return TaskScore(task, whole=False)
        names = stream.query_names(task)
        names = names if whole else stream.voc.holding(names, task.brings)
        return TaskScore(task, whole).ask(learner, stream.questions(task, names), worst if last else None)

    def scores() -> Iterator[TaskScore]:
        with trial.segmenter(NEW_NAMES) as base:
            if not knows_base(base):
                base.teach_many(stream.lessons(Task(0, 0)))
            base_score = score(base, Task(0, 0))
            for order in orders:
                first, *tasks = stream.steps(order)
                yield replace(base_score, task=first)
                with base.copy() as segmenter:
                    for task in tasks:
                        segmenter.teach_many(stream.lessons(task))
                        yield score(segmenter, task)

    done = list(trial.track(scores(), caption, len(orders) * (stream.tasks + 1)))
    return [[one for one in done if one.task.order == order] for order in orders]
