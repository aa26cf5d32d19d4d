"""What a typing tool holds. Its workbook builds on this, and `TypingTool` on both."""

from dataclasses import dataclass

import pandas as pd

from kmeans_core.preprocessing.pipeline import Pipeline
from kmeans_core.shortcuts.questions import Question
from kmeans_core.shortcuts.stepwise import LinearScores
from kmeans_core.wording import counted, percent


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard:
    """Each answer gives each cluster points, and the cluster with the most wins."""

    pipeline: Pipeline
    questions: tuple[Question, ...]  # the most telling first
    scores: LinearScores
    names: tuple[str, ...]
    accuracy: float  # on rows that had no part in picking the questions or in fitting their points
    tested: int  # how many such rows
    curve: pd.DataFrame  # by number of columns: the column that is added, and the accuracy
    by_cluster: pd.DataFrame  # its name, rows tested, recall and precision

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(question.name for question in self.questions)

    @property
    def summary(self) -> str:
        asked, features = len(self.questions), counted(len(self.pipeline.features), "feature")
        return (
            f"With {asked} of the {features}, the typing tool gives {percent(self.accuracy)} of "
            f"rows their own cluster, as tested on {counted(self.tested, 'row')} that it was not "
            "fitted to."
        )

    def __repr__(self) -> str:
        return f"{self.summary} It asks for: {', '.join(self.features)}."
