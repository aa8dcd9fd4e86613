import pickle
import subprocess
import sys

import numpy as np
import pytest

from lossgauge import DataError, UsageError, metrics, reference
from lossgauge.integrations import sklearn_scorer

slow = pytest.mark.slow  # for the import of scikit-learn


@slow
def test_routed_weights_reach_every_fold(book):
    import sklearn
    from sklearn.linear_model import PoissonRegressor
    from sklearn.metrics import get_scorer
    from sklearn.model_selection import cross_validate

    ours = {
        "gini": sklearn_scorer("ordered_gini"),
        "deviance": sklearn_scorer("mean_tweedie_deviance", power=1),
    }
    with sklearn.config_context(enable_metadata_routing=True):
        theirs = get_scorer("neg_mean_poisson_deviance").set_score_request(sample_weight=True)
        found = cross_validate(
            PoissonRegressor().set_fit_request(sample_weight=True),
            book.x,
            book.y.astype(float),
            scoring=pickle.loads(pickle.dumps(ours)) | {"theirs": theirs},
            params={"sample_weight": book.weight.astype(float)},
            cv=3,
            error_score="raise",
            return_estimator=True,
            return_indices=True,
        )
    np.testing.assert_allclose(found["test_deviance"], found["test_theirs"], rtol=1e-12)
    folds = zip(found["estimator"], found["indices"]["test"], found["test_gini"], strict=True)
    for model, rows, gini in folds:
        y, pred = book.y[rows], model.predict(book.x[rows])
        assert gini == reference.ordered_gini(y, pred, book.weight[rows])
        assert gini != reference.ordered_gini(y, pred)


@slow
def test_a_search_without_weights_chooses_the_better_model(book):
    from sklearn.linear_model import PoissonRegressor
    from sklearn.model_selection import GridSearchCV

    scorer = sklearn_scorer("mean_poisson_deviance")
    search = GridSearchCV(PoissonRegressor(), {"alpha": [1000, 0.001]}, scoring=scorer, cv=2)
    assert search.fit(book.x, book.y).best_params_ == {"alpha": 0.001}
    assert "mean_poisson_deviance" in repr(search)


@slow
@pytest.mark.parametrize(("metric", "classes"), [("binomial", 2), ("multinomial", 3)])
def test_a_classifier_is_scored_on_its_probabilities(book, metric, classes):
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import log_loss

    claims = np.minimum(np.round(book.y * book.weight), classes - 1).astype(int)
    model = LogisticRegression().fit(book.x, claims)
    score = sklearn_scorer(f"mean_{metric}_deviance")(model, book.x, claims)
    assert score == pytest.approx(-2 * log_loss(claims, model.predict_proba(book.x)), rel=1e-12)


@slow
@pytest.mark.parametrize("labels", [[1, 2], [-1, 1], ["kept", "lapsed"]])
@pytest.mark.parametrize("metric", ["mean_absolute_error", "concentration_gini", "brier_score"])
def test_a_classifier_s_labels_do_not_change_its_score(book, metric, labels):
    from sklearn.linear_model import LogisticRegression

    events = (book.y > 0).astype(int)
    y = np.array(labels)[events]
    model, scorer = LogisticRegression().fit(book.x, y), sklearn_scorer(metric)
    expected = getattr(reference, metric)(events, model.predict_proba(book.x)[:, 1])
    assert abs(scorer(model, book.x, y)) == abs(expected)
    with pytest.raises(DataError, match="not fitted on the class"):
        scorer(model, book.x[:2], [y[0], 7])


@slow
def test_every_metric_prefers_the_better_model():
    from sklearn.dummy import DummyRegressor

    class Given(DummyRegressor):
        def predict(self, x):
            return x

    y = np.linspace(0.1, 0.9, 100)
    left_out = {"actual_to_expected", "lift_curve", "mean_multinomial_deviance"}
    for metric in set(metrics.__all__) - left_out:
        scorer = sklearn_scorer(metric)
        assert scorer(Given(), y, y) > scorer(Given(), y[::-1], y), metric


@slow
@pytest.mark.parametrize(
    ("metric", "parameters", "message"),
    [
        ("ordered_gin", {}, "Did you mean 'ordered_gini'"),
        ("actual_to_expected", {}, "no metric to choose a model by"),
        ("ordered_gini", {"power": 1}, "unexpected keyword argument 'power'"),
    ],
)
def test_a_mistake_is_refused_before_any_fold(metric, parameters, message):
    with pytest.raises(UsageError, match=message):
        sklearn_scorer(metric, **parameters)


@slow
def test_importing_the_integrations_loads_none_of_their_libraries():
    code = "import sys, lossgauge.integrations; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"sklearn", "lightgbm", "xgboost", "mlflow", "numba"}.isdisjoint(loaded)
