"""Correct and Smooth (Huang et al. 2021)."""

from functools import partial

import numpy as np

from dropedge_lab.aggregates.diffusion import spread, symmetric
from dropedge_lab.errors import check_count, check_number
from dropedge_lab.graph import Graph
from dropedge_lab.methods.method import Method

_MOST_STEPS = 1000


class CorrectSmooth(Method):
    """After training, spreads the training nodes' errors along the edges, and then their labels.

    It suits a model that saw no labels, on a graph whose neighbours tend to be alike.

    correction: the α with which errors spread, while the training nodes keep theirs; 0 for none.
    smoothing:  the α with which the corrected answers and the labels spread; 0 for none.
    steps:      the number of steps of each.

    >>> import dropedge_lab as lab
    >>> graph, settings = lab.make_sbm(nodes=200, edges=500), lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.MLP(depth=2), method=lab.CorrectSmooth(), settings=settings)
    """

    row_by_row = True
    cuda_graph_safe = True

    def __init__(self, *, correction: float = 0.9, smoothing: float = 0.5, steps: int = 20) -> None:
        super().__init__()
        self.correction = check_number("method.correction", correction, 0, 1)
        self.smoothing = check_number("method.smoothing", smoothing, 0, 1, below=True)
        self.steps = check_count("method.steps", steps, 1, _MOST_STEPS)

    def correct(self, scores: np.ndarray, graph: Graph) -> np.ndarray:
        task, train, matrix = graph.task, graph.split.train, symmetric(graph)
        answers, known = task.expected(scores), graph.known_labels()[train]
        errors = np.zeros_like(answers)
        errors[train] = known - answers[train]
        answers = answers + spread(matrix, errors, self.correction, self.steps, held=train)
        answers[train] = known
        smoothed = partial(spread, matrix, alpha=self.smoothing, steps=self.steps)
        if task.takes_softmax:
            return task.scores_for(smoothed(answers, bounds=task.bounds))
        # More reaches a hub than a lone node. Classes are rescaled to add up to 1; these are not.
        return task.scores_for(smoothed(answers) / smoothed(np.ones_like(answers[:, :1])))
