"""Scorers for scikit-learn's searches and cross-validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lossgauge.errors import DataError
from lossgauge.integrations.criterion import Criterion


def sklearn_scorer(metric: str, **parameters: Any) -> Any:
    """A `scoring` that asks metadata routing for `sample_weight`.

    `metric` names a function of `lossgauge.metrics`, and `parameters` are its own, such as `power`.
    As with scikit-learn's scorers, higher is better, so a loss is negated. A classifier is scored
    on its probabilities, with each class as its position in `classes_`.
    """
    import sklearn
    from sklearn.metrics import make_scorer

    criterion = Criterion(metric, parameters)
    scorer = make_scorer(
        criterion,
        greater_is_better=criterion.higher_is_better,
        response_method=("predict_proba", "predict"),
    )
    with sklearn.config_context(enable_metadata_routing=True):
        return _Scorer(scorer.set_score_request(sample_weight=True))


@dataclass(frozen=True)
class _Scorer:
    """scikit-learn's own scorer would compare a class's label with its probability."""

    scorer: Any

    def __call__(self, estimator: Any, features: Any, y: Any, sample_weight: Any = None) -> float:
        from sklearn.base import is_classifier

        if is_classifier(estimator):
            y = _positions(np.asarray(y), np.asarray(estimator.classes_))
        return float(self.scorer(estimator, features, y, sample_weight=sample_weight))

    def get_metadata_routing(self) -> Any:
        return self.scorer.get_metadata_routing()

    def set_score_request(self, **requests: Any) -> "_Scorer":
        self.scorer.set_score_request(**requests)
        return self


def _positions(labels: Any, classes: Any) -> Any:
    matches = labels.reshape(-1, 1) == classes
    if len(unknown := labels.reshape(-1)[~matches.any(axis=1)].tolist()):
        raise DataError(f"The classifier was not fitted on the class {unknown[0]!r}.")
    return matches.argmax(axis=1)
