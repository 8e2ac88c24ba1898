"""The numbers that change what `RobustClassifier` answers, each with its reason.

No prediction of a saved model reads them. Those that depend on the number of rows do so smoothly, so that
one more row never switches the algorithm.
"""

import numpy as np

# The sample
MOST_ROWS = 400_000  # more cost time and memory, and gained under 0.1 points
MOST_SCORES = 25_000_000  # rows × classes of one member's out-of-fold scores, which are held in memory
FEWEST_OF_A_CLASS = 50  # a rare class is drawn more often, and weighs less, until it has this many rows
FEWEST_GROUPS_DRAWN = 100  # fewer whole groups would not stand for the table, so rows are drawn instead
CHANCE_MARGIN = 10  # equal rows are separate evidence up to this multiple of the number that chance gives

# Rows that would vouch for each other
FEWEST_ITEMS = 50  # fewer clusters or ids are kinds of rows, which new rows will share, and not items
NEAR_NUMBERS = 0.15, 2.0  # near copies lie within this share of the usual distance, and this many times
NEAR_IMAGE_RANK = 10  # the neighbour whose distance is the usual one
NEAR_IMAGES = 0.58, 0.25  # edited copies lie within these shares of it, by their vectors or by their pixels
NEAR_TEXTS = 0.55, 1.4  # ... nearer than other rows; one changed word moves a short text a long way
LONG_TEXT = 8  # texts of fewer terms are alike by chance
MATCH_ODDS = 100  # against a chance match on as many cells, anywhere in the table
ITEM_LIKENESS = 0.5  # the kappa of one id's labels from which it names an item, and not a mere trait
RECURRING_ROWS = 5  # from this usual size on, items of chance sizes may be what new rows will be about
INDEPENDENT_SHARE = 0.1  # of such items have different labels, if their rows were labelled one by one
LEAST_SKILL = 1 / 3  # a kappa on new items below which there is little to learn but the items themselves
TIME_BLOCKS, LONGEST_BLOCK = 20, 2000  # long enough to outlast a drift, and enough of them for the folds
LASTING = 0.4  # a correlation between neighbouring blocks' class shares that chance seldom gives
LONGEST_DROP = 1 / 3  # of the rows; labels do not take longer to arrive
FORWARD_ROWS = 20_000  # forward validation fits again, so it takes a sample
UNLIKELY = 1e-4  # the p-value below which a pattern is acted on

# The members' inputs
CLIP = 8.0  # in standard deviations, so that no stray cell rules a score
WIDEST_DENSIFIED = 300  # a sparse matrix this narrow is an ordinary table, on which kernels and trees work
SCALING_ROWS, SCALING_CELLS = (3000, 20_000), 1_000_000  # enough for the 1% quantiles that set the scales
FLAG_ROWS = 3.0  # a value that m rows have counts (m - 1) / (m - 1 + this): one row decides nothing

# The members
FOLDS = 5  # each fit sees 80% of the rows
CHEAP_FOLDS = 10  # where a fold costs one subtraction, fits may as well see 90%
FEWEST_GROUPS = 10  # a member that learns from the first rows still needs a group for each fold
WIDEST_WHITENED = 100  # more columns are mostly embeddings, whose weak directions are noise
KERNEL_SHARPNESS = 2.0, 1.0  # -log of the kernel at the usual distance: below and from 200 columns
WHITENED_SHARPNESS = 0.5  # whitened distances hold more noise, so this kernel is wider
WHITENING_FLOOR = 0.05  # of the mean variance: directions with less are not blown up
KERNEL_CELLS = 16_000_000, 40_000_000  # rows × landmarks in memory; tables of many cells get the latter
LANDMARK_ROWS = 3  # in each landmark: enough to hide them, and few enough to stay local
SECOND_KERNEL_ROWS = 5000  # with more, the plain kernel adds nothing to the whitened one
FULL_COLUMN = 0.9  # a column of a sparse matrix that so many rows fill is a number, and not a word
BAYES_SMOOTHING = 2.0  # pseudo-counts of naive Bayes, in mean cells
MIXTURE_SCORES, MIXTURE_WEIGHTS = 40_000, 300  # the mixture is slow, and only wins on narrow tables
TREE_SCORES, TREE_CLASSES = 1_000_000, 100  # a round costs rows × classes
TREE_COLUMNS = 50  # a tree looks at half of the columns, and at most this many
NARROW = 100  # on more columns, trees must pass a short trial: embeddings mean nothing column by column
TRIAL_ROWS, TRIAL_ROUNDS, TRIAL_RATE = 10_000, 25, 0.4
TREE_RIDGE = 2.0, 40.0  # on a leaf's step: always, and for each unit of noise


def landmarks(n_rows: int, n_classes: int, cells: float) -> int:
    """More rows and classes earn more, until that would outgrow the table or take too long."""
    return int(min(4 * np.sqrt(n_rows * n_classes), np.sqrt(cells / 12), 1500, 2e8 / n_rows))


def boosting(n_rows: int) -> tuple[float, float, float, float, float]:
    """Depth, bins, rounds, learning rate and row share. More rows bear finer trees, in fewer rounds."""
    schedule = [(5, 6, 8), (64, 160, 255), (300, 300, 150), (0.2, 0.2, 0.3)]
    depth, bins, rounds, rate = (np.interp(np.log(n_rows), np.log([3e3, 2e4, 8e4]), row) for row in schedule)
    return depth, bins, rounds, rate, min(0.7, 100_000 / n_rows)


# The stack
STACK_ROWS, STACK_SCORES = 50_000, 2_000_000  # it has few parameters, so an even sample will do
USUAL_SIZE = 30.0  # of |a|², for standardised scores
SHARPNESS_PRICE = 4.0  # the most that a large a costs, in log-likelihood; it holds back weak evidence
LOW_PRICE = 0.05  # the same where the targets are probabilities, which have earned their sharpness
LEAST_WEIGHT = 0.01  # of the first member: it breaks the tie when rows are too few to hold any out
BIAS_PRECISION = 0.02  # keeps the bias of a class without rows finite
STACK_OPTIMISM = 2.0  # in rows: what it gains by being weighed on the rows that it is scored on
FOLD_OVERLAP = 0.3  # folds share training rows, so their mean varies by this share more than new rows' would
SHRINKAGE = 0.2  # of the covariance in discriminant analysis, whose classes may have few rows

# The transition matrix. Its priors matter only where the data cannot tell noise from overlap.
FIRST_NOISE = 0.1  # where the search starts
RIGHT_ROWS, WRONG_ROWS = 4.0, 1.0  # pseudo-counts for each class
CLASS_ROWS = 1.0  # pseudo-counts of each true class, so that a rare label is not all errors of a common one
UNIFORM_ROWS = 6.0  # pseudo-counts that draw a free matrix towards the uniform one
RATE_SPREAD = 0.2  # how far the classes' rates of noise usually differ
ENTRY_PRICE = 0.7  # in log-likelihood; a free entry that fits only chance gains 0.5 on average
FEWEST_TO_JUDGE = 5  # out-of-fold scores never support a class with fewer rows, so its labels are kept
MISFIT = 0.04  # no model is quite right, so intervals allow for this share of the errors
NOISE_PRICE = 2.5  # the lead in log-likelihood at which noise is as likely as none; chance seldom gives it
MIMIC_PRICE = 3.0  # -log of the prior weight of right labels whose chances level off by themselves
LEAST_SHARPNESS = 0.9  # on new rows; were a model's log-odds free to shrink, random labels would look right
LABEL_SHIFT = 2.0  # the most that a batch moves the log-odds; else labels of one class would all look right
FRESH_PRICE = 2.0  # the lead that noise fitted to a batch needs over what training has learned

# The mixture
MIXTURE_RIGHT_ROWS = 3.0  # pseudo-counts for each class, so that noise is claimed only on evidence
LEAST_CONTRAST = 0.4  # bounds how far flips may loosen the prior on the weights
SEARCH_ROWS, SEARCH_WEIGHTS = 20_000, 150  # with more weights, a better optimum would only fit the noise

# The model of the verified rows
LEAST_NOISE = 0.02  # no answer is taken to be impossible
META_PRECISION = 2.0  # of the prior on a meta-feature's weight, against 1 for a bias
PRIOR_PRECISIONS = 1.0, 10.0  # a loose and a tight prior compete with the transition matrix
PATTERN_PRICE = 2.0  # the lead in log-likelihood that they need over it
ANCHOR_ROWS, ORDINARY_ROWS = 300, 60  # unverified rows stand in until this many ordinary ones are verified
RECALIBRATION_PRECISIONS = 0.5, 8.0, 0.05  # for numbers and tags: of a shift, a slope and a pattern's weight

# Several sources
SOURCE_ROUNDS = 18, 60  # of expectation-maximisation. Without features, a rare class takes many to settle
SOURCE_WORK = 50_000_000  # answers × rounds, between those bounds
USUAL_ACCURACY, POOLED_ROWS = 0.7, 10.0  # the prior of the matrix of all sources, and its pseudo-counts
ACCURACY_ROWS = 10.0  # answers after which a source's own accuracy counts as much as the usual one
CONFUSION_ROWS, CONFUSION_SHARE = 2.0, 0.2  # the pooled matrix counts as these, and this share of the answers
MOST_PULL = 30.0  # ... up to this many, so that a busy source may differ from the rest
FEW_CLASSES = 7  # with more, those pseudo-counts grow as the matrix does
RULE_ROWS, RULE_SHARE = 30.0, 1.0  # the same for the prior of a rule's precision
RULE_LEAD = 0.2  # however broad, a rule is expected to mend this share of the errors of guessing its class
BEYOND_RULES = 0.6  # the say of self-training, where rules leave a tenth of the texts or more uncovered
RULE_RECALL = 0.5  # a rule is not expected to find more of its class than this
SOURCES_COMPARED, SHARED_ROWS, OVERLAP_CELLS = 200, 20, 3_000_000  # the search for sources that copy
USUAL_CORRELATION = 0.15  # of two sources' errors
MOST_COPYING = 0.4  # when copying takes this share of the answers' weight, classes keep the vote's sizes
ROW_LIKENESS = 0.02, 4.0, 0.2  # of any two answers: the least, the scale of what a fit leaves, and the most
SOURCE_PRECISIONS = 1.0, 4.0  # of what verified rows teach about a source's label, and about all its labels
SOURCE_MISFIT = 0.03, 0.25  # a source's accuracy is off by the first, and by the second times its error rate

# Unlabelled rows
POOL_ROWS, POOL_CLASSES = 20_000, 50  # self-training passes over these rows × classes some 25 times
POOL_COLUMNS = 2048  # dense ones, whose covariance is inverted
POOL_WEIGHT = 5.0  # dense unlabelled rows together count as this many times the labelled ones
SELF_TRAINING_ROUNDS, SELF_TRAINING_SHARPNESS = 3, 3.0  # more rounds drift from the classes to mere topics
SELF_TRAINING_SMOOTHING = 0.3  # pseudo-counts of a word, in units of TF-IDF

# Numbers
SPIKE = 0.05  # of the rows: a value that has more is a cap, or the absence of a thing
NUMBER_DEPTH, LAST_PACE = (
    2,
    0.4,
)  # trees are deeper by the first, and at last take steps shorter by the second
MEDIAN_ROWS = 15  # neighbours in prediction, of which fewer than half are slips
BEND_PRICE = 0.01  # in log-likelihood a row, which a bent scale must gain over a straight one
BAND_PRICE = 0.005  # of the squared error, which may be given up for means that suit small values too
TINY_TABLE = 80  # over the rows squared, it widens intervals: a few residuals do not show the tails
HURDLE_SHARE = 1 / 3  # of its rows must be foreseen, if a value is to be true there and a sentinel elsewhere
SLIP_ROWS = 1500, 5000  # that the first and the second label model are fitted to
LEAST_RATE = 0.001  # of values that are far off, and of flips
UNSEEN_ERRORS = 0.02, 6  # the chance for the largest residual, and the power of its rank by which that falls
FAR_OFF = 6.0  # in usual spreads: the scale of a stray value
UNIT_DISTANCE = 8.0  # in usual spreads, by which another unit must move a value if it is to be told
LEAST_PEAK = 0.12  # a second peak has this share of the rows; fewer that far from the first are errors
SENTINEL_SHARE = 0.15  # a commoner value is a true one, unless it is all nines and far from the others
SENTINEL_LEAN = 0.12  # of the predictions' ranks, by which a sentinel's rows may differ from the middle
HEIGHT_PRECISION, SHAPE_PRECISION = 0.5, 1.0  # of the priors on the density
SLIP_PRICE = 4.0  # half the square of the standard errors at which a kind of slip is as likely as not
MISFIT_ROWS = 1000  # more rows do not tell slips from a spread any better, since the density is not exact
SPREAD_PRECISION = 10.0  # rows that hold the spread level, at each knot of its curve
RATER_ROWS = 4.0  # answers after which a rater's own spread counts as much as the usual one

# Tags
TAG_CELLS = 200_000  # pairs of a row and a tag that a stack is fitted to
SLOPE_PRECISION, WEIGHT_PRECISION = 20.0, 0.5  # of the priors on a tag's own slope, and on the shared weights
TAG_RIDGE = 0.05  # on the weights by which tags tell of each other, as a share of their variance
LINK_PRECISIONS = 0.05, 20.0, 400.0  # of a tag's own shift, slope and bend, when its flips are estimated
SHARED_LINK_PRECISIONS, BEND_AT = (1.0, 1.0, 50.0), 3.0  # the same for all tags, and the log-odds of the bend
RANK_SHARE, RANK_SLOPE = 0.7, 2.5  # of the normal scores of the ranks in those log-odds, and their scale
TAG_ROWS = 500  # with this many rows, a tag's evidence for flips counts half
TAG_WIDTHS = 0.05, 0.25  # by which the roots of tags' rates differ: hardly, or a good deal
ODD_TAGS = 0.02  # the share whose rates may be anything
MISS_PRICE, ADD_PRICE = (
    1.0,
    2.5,
)  # the leads in log-likelihood at which each kind of flip is as likely as none
PLAUSIBLE = 2.0  # in log-likelihood below the best: rates that fit this well are inside the interval
TAG_MISFIT = 0.12, 0.05  # intervals allow for this share of the flips, and this many for each tag given
FEW_FLIPS = 0.03  # for each tag given: fewer are as good as none

# The review
AUDIT_SHARE = 0.3  # of an even share of the audit goes to each class, however rare
AUDIT_BLANKS = 3.0  # unlabelled rows drawn for each labelled one, at most
TRUST_ANSWERS = 200  # each time this many more are in, a model's confidence counts ten times as much
GREED = 4.0  # and the power of the doubt by which rows are drawn grows by this
CANDIDATES, SPREAD_ROWS = 1000, 150  # from how many doubtful rows the first of a list are spread out
SLIP_BEFORE, SLIP_AFTER = 0.05, 0.15  # an answer is doubtful below these chances, without and with the others
DOUBT_MISFIT = 0.7  # by about this share a model's own count of its errors is off
TEACHING_ANSWERS, FIRST_ANSWERS = 300, 25  # the scale and the offset of the curve 1 / answers
LEARNING_POWER = 0.15  # errors fall as labels to minus this
REFIT_SCATTER = 0.03  # the share of the errors that come or go with any new fit
RANDOM_SHARE = 0.25  # of the rows that the page asks about
WORTH_A_ROUND = 10  # labels that 100 answers must put right
UNLIKE = 0.002  # the p-value below which half-answered random rows were not answered at random
KNOWN_WELL = 0.05  # how far above its value the share of wrong labels may lie when a review stops
