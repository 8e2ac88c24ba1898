"""The models of noisy classes, numbers and tags, as scikit-learn estimators."""

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from steadfit.estimators.base import Estimator
from steadfit.estimators.noisy.classes import NoisyClasses
from steadfit.estimators.noisy.numbers import NoisyNumbers
from steadfit.estimators.noisy.tags import NoisyTags


class _WithMissingCells(Estimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class RobustClassifier(NoisyClasses, ClassifierMixin, _WithMissingCells):
    """Linear, kernel and boosted models, stacked under a learned noise matrix. It needs no tuning or scaling.

    A frame or a matrix `y` has a column for each source, as for `Annotations.from_columns`.

    Parameters
    ----------
    members : scikit-learn classifiers to stack with the built-in ones.
    noise_matrix : P(given | true) as [true, given], with classes in sorted order, if it is known.
    clean_classes : labels that are always right, such as the positives among unlabelled rows.
    random_state : makes the fit repeatable.
    independent_rows : take each row for a draw of its own, and look for no repeats and no order in time.
    embed : also read text columns, and columns of image paths, with a pretrained encoder. True chooses one
        and downloads it; or name a model on the Hugging Face hub, or a folder.

    Attributes
    ----------
    labels_, label_proba_ : for each training row, the best label given everything, and each class's chance.
    error_proba_ : for each training row, the chance that its label is wrong.
    noise_rate_, noise_interval_ : the share of wrong labels, and its 90% interval. Without an audit they
        assume that there are errors, and that all are random slips.
    answers_ : the verified rows, with how each was picked.
    sources_ : with several sources, how good each is, what it confuses, and which other it repeats.
    conflicts_ : the rows that repeat each other and have different labels, set by set.
    noise_matrix_ : [true, given]; its rows sum to 1.
    """


class RobustRegressor(NoisyNumbers, RegressorMixin, _WithMissingCells):
    """Linear, kernel and boosted models of a number, under a model that tells a slip from a wide spread.

    A frame or a matrix `y` has a column for each rater, and `Annotations` an entry for each score.

    Parameters
    ----------
    tolerance : a value this close to the truth is right. By default that is 0 or, with several raters, their
        usual disagreement.
    random_state, independent_rows, embed : as for `RobustClassifier`.

    Attributes
    ----------
    labels_ : for each training row, the best value: the given one, that with its slip undone, or an estimate.
    error_proba_, slips_ : the chance that its value is wrong and, for a suspect, how, in words.
    expected_, expected_interval_ : what its features alone suggest, and the 90% interval, shaped (rows, 2).
    sources_ : with several raters, the bias and the spread of each.
    noise_rate_, noise_interval_, answers_, conflicts_ : as for `RobustClassifier`.
    """


class RobustMultilabelClassifier(NoisyTags, ClassifierMixin, _WithMissingCells):
    """Models of each tag, stacked under the learned rates at which it is missed and wrongly added.

    `y` has a list of tags for each row, or a text that joins them, or it is a matrix or a frame of 0 and 1
    with a column for each tag. Predictions and `labels_` are such a matrix if `y` was, and else lists.
    If every row has just one tag, and not in a list, so do they.

    Parameters
    ----------
    random_state, independent_rows, embed : as for `RobustClassifier`.

    Attributes
    ----------
    classes_ : the tags, in the order of the columns of every matrix.
    labels_, label_proba_ : for each training row, the best tags given everything, and each tag's chance.
    error_proba_, tag_error_proba_ : the chance that any tag of a row is wrong or missing, and that each is.
    tags_ : for each tag, how often it is missed and wrongly added.
    noise_rate_, noise_interval_, answers_, conflicts_ : as for `RobustClassifier`.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags
