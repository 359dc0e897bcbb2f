import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from recognizers.metrics import score


@pytest.mark.filterwarnings("ignore:::sklearn")
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=40))
def test_scores_agree_with_scikit_learn(pairs):
    truth, predicted = np.array(pairs).T
    scores = score(truth, predicted, classes=7)
    *macro, _ = metrics.precision_recall_fscore_support(
        truth, predicted, average="macro", zero_division=0
    )
    assert [scores.precision, scores.recall, scores.f1] == pytest.approx(macro)
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert scores.confusion == metrics.confusion_matrix(truth, predicted, labels=range(7)).tolist()
