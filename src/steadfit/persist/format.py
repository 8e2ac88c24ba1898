"""All that a model file may hold: each stable tag, the class that it stands for today, and its fields.

A class may move or be renamed by editing its line. To change what is stored, add a migration. An
estimator may lack some of its listed attributes. It also stores its parameters and any that a user added.
"""

_FITTED = "encoder_ design_ n_features_in_ feature_names_in_ roles_ classes_"
_LINEAR = f"{_FITTED} expansion_ coef_ intercept_ objective_ gap_ n_iter_ alpha_ radius_ temperature_"
_ROBUST = f"{_FITTED} columns_ stacked_ findings_"
_ROWS = "row given error_proba unchecked audit_priority priority"
_SUMMARY = (
    "rows verified audited flagged noise is_floor accuracy features members agreement evidence repeats "
    "time_order leaks left_out reading progress sources"
)
_OBJECTIVES = {
    "loss": "LossMaximum:first,second LossSum:first,second Transformed:loss,factor,scale,shift",
    "margin": "Exponential GeneralisedCrossEntropy:q Hinge LeakyHinge:leak Logistic:scale MadaBoost "
    "NoiseCorrected:loss,noise Sigmoid SquaredHinge SquaredMargin Unhinged ZeroOne",
    "penalty": "PenaltyMaximum:first,second PenaltyMultiple:penalty,factor PenaltySum:first,second",
    "residual": "Absolute Huber:delta Quantile:level Squared",
    "separable": "Blend:l1,lp,p,lower,upper Box:lower,upper ElasticNet:l1_ratio L1 L2 Lp:p "
    "NoPenalty PositiveCone",
    "sets": "Ball:p,radius Epigraph:function Norm:p",
}
FORMAT = {
    "boost.ColumnSum": ("boost.columns.ColumnSum", "base column moves n_columns"),
    "boost.Forest": ("boost.Forest", "base steps roots column threshold missing_left left values gains"),
    "estimators.BoostingClassifier": (
        "BoostingClassifier",
        f"{_FITTED} columns_ ensemble_ n_rounds_ sharpness_ feature_importances_",
    ),
    "estimators.Ensemble": ("stacking.ensemble.Ensemble", "reader parts weights bias blend"),
    "estimators.KernelPart": ("stacking.ensemble.KernelPart", "metric nystroem coef intercept"),
    "estimators.LinearClassifier": ("LinearClassifier", _LINEAR),
    "estimators.LinearPart": ("stacking.ensemble.LinearPart", "coef intercept"),
    "estimators.LinearRegressor": ("LinearRegressor", f"{_LINEAR} loss_"),
    "estimators.MixtureClassifier": ("MixtureClassifier", f"{_FITTED} coef_ intercept_ noise_matrix_"),
    "estimators.OwnPart": ("stacking.own.OwnPart", "design estimator n_classes"),
    "estimators.Reader": ("stacking.views.Reader", "design dense_levels clip hidden"),
    "estimators.RobustClassifier": ("RobustClassifier", _ROBUST),
    "estimators.RobustMultilabelClassifier": ("RobustMultilabelClassifier", f"{_ROBUST} form_"),
    "estimators.RobustRegressor": ("RobustRegressor", _ROBUST),
    "estimators.Stack": ("stacking.stack.Stack", "weights bias blend"),
    "estimators.StackedModel": (
        "stacking.ensemble.StackedModel",
        "ensemble label_model meta_stack meta_parts",
    ),
    "estimators.SupportVectorClassifier": (
        "SupportVectorClassifier",
        f"{_LINEAR} support_ support_vectors_ margin_",
    ),
    "estimators.TreePart": ("stacking.ensemble.TreePart", "forest"),
    "matrix.Nystroem": ("matrix.Nystroem", "kernel gamma degree landmarks projection"),
    "matrix.Polynomial": ("matrix.Polynomial", "degree"),
    "noise.Annotations": ("noise.Annotations", "row source label picked_by inclusion_probability drawn_from"),
    "noise.CalibrationBin": ("noise.class_summary.CalibrationBin", "confidence accuracy rows"),
    "noise.ClassNoise": (
        "noise.classes.ClassNoise",
        "label rows share recall precision average_precision flagged noise mistaken_for too_few missed",
    ),
    "noise.Drop": ("noise.notes.Drop", "label newest before after"),
    "noise.Leak": ("noise.notes.Leak", "columns determines"),
    "noise.Repeats": (
        "noise.notes.Repeats",
        "copies near_copies repeated_items item_columns conflicts conflicting_rows recurring on_new_items",
    ),
    "noise.TimeOrder": ("noise.notes.TimeOrder", "column blocked hidden agreement drop widened"),
    "noise.Estimate": ("noise.Estimate", "value low high"),
    "noise.Findings": (
        "noise.Findings",
        "task rows complete answers overview conflicts doubtful order said",
    ),
    "noise.InstanceDependent": (
        "noise.instance.InstanceDependent",
        "transition smoothed centres spreads clean parameters shares pairs",
    ),
    "noise.ReviewProgress": (
        "noise.review_progress.ReviewProgress",
        "confirmed fixed labelled given suggested predicted remaining unfixed accuracy forecast unaudited "
        "doubtful",
    ),
    "noise.RowFindings": (
        "noise.row_findings.ClassRows",
        f"{_ROWS} suggested likeliest chances",
    ),
    "noise.Summary": (
        "noise.class_summary.ClassSummary",
        f"{_SUMMARY} classes matrix plain_accuracy calibration",
    ),
    "noise.Dependence": ("noise.sources.dependence.Dependence", "sources correlation"),
    "noise.SourceModel": ("noise.sources.model.SourceModel", "pooled pairs table offset dependence likeness"),
    "noise.SourceQuality": (
        "noise.sources.quality.SourceQuality",
        "source answers checked accuracy confusions information repeats adds_nothing",
    ),
    "noise.Transition": ("noise.transition.Transition", "matrix"),
    "noise.Classification": ("noise.task.Classification", "classes"),
    "noise.Recalibration": ("noise.recalibration.Recalibration", "weights"),
    "numbers.SkewedMean": ("stacking.number_model.SkewedMean", "transform weight band"),
    "numbers.Density": ("noise.numbers.density.Density", "shape edges heights least"),
    "numbers.Grid": ("noise.numbers.transform.Grid", "step finest heaping"),
    "numbers.Hurdle": ("stacking.hurdle.Hurdle", "value floor part stack"),
    "numbers.Intervals": ("stacking.number_model.Intervals", "transform residuals limits"),
    "numbers.Model": (
        "stacking.number_model.NumberModel",
        "ensemble location blend spread intervals label_model hurdle pattern recalibration",
    ),
    "numbers.RaterQuality": ("noise.numbers.raters.RaterQuality", "source answers bias margin spread"),
    "numbers.Raters": ("noise.numbers.raters.Raters", "bias scale scatter"),
    "numbers.Rows": ("noise.numbers.rows.NumberRows", f"{_ROWS} posterior kept"),
    "numbers.SlipCount": ("noise.numbers.summary.SlipCount", "slip flagged given best"),
    "numbers.Slips": (
        "noise.numbers.slips.Slips",
        "transform grid density factors sentinels shares reaches rates",
    ),
    "numbers.Spread": ("stacking.number_model.Spread", "part knots curve"),
    "numbers.Summary": (
        "noise.numbers.summary.NumberSummary",
        f"{_SUMMARY} median_error covered tolerance slips",
    ),
    "numbers.Task": ("noise.numbers.task.Regression", "classes tolerance cuts"),
    "numbers.Transform": ("noise.numbers.transform.Transform", "knee centre spread"),
    "tags.Flips": ("noise.tags.flips.Flips", "missed added"),
    "tags.Judge": ("stacking.tag_model.TagJudge", "scorer mixing stack flips pattern recalibration"),
    "tags.Model": ("stacking.tag_model.TagModel", "scorer stack judging"),
    "tags.Noise": ("noise.tags.summary.TagNoise", "tag rows recall precision missed added to_add to_remove"),
    "tags.Rows": ("noise.tags.rows.TagRows", f"{_ROWS} likeliest chances rest doubts"),
    "tags.Scorer": ("stacking.tag_model.TagScorer", "ensemble shares mixing"),
    "tags.Stack": ("stacking.tag_stack.TagStack", "weights bias slopes floor headroom"),
    "tags.Summary": ("noise.tags.summary.TagSummary", f"{_SUMMARY} tags"),
    "tags.Task": ("noise.tags.task.Tagging", "classes tags commonest"),
    "tables.Category": ("tables.columns.Category", "name levels spellings missing rare"),
    "tables.Date": ("tables.columns.Date", "name order parts"),
    "tables.Design": ("tables.Design", "mean gaps scale sparse_scale"),
    "tables.Checkpoint": ("embed.hub.Checkpoint", "name revision"),
    "tables.Embedded": ("tables.embedded.Embedded", "name medium checkpoint length"),
    "tables.Encoder": ("tables.Encoder", "columns encoding fixed"),
    "tables.LeftOut": ("tables.columns.LeftOut", "name reason"),
    "tables.Notation": ("tables.amounts.Notation", "decimal units"),
    "tables.Number": ("tables.columns.Number", "name notation"),
    "tables.Roles": ("tables.roles.Roles", "label id groups weights annotator sources abstain task"),
    "tables.Text": ("tables.columns.Text", "name vocabulary embedded"),
    "tables.Vector": ("tables.columns.Vector", "name length"),
    "tables.Vocabulary": ("tables.text.Vocabulary", "words keys idf word_pattern"),
} | {
    f"objective.{name}": (f"objective.{module}.{name}", fields.replace(",", " "))
    for module, entries in _OBJECTIVES.items()
    for name, _, fields in (entry.partition(":") for entry in entries.split())
}

# The command does without scikit-learn, and holds these in place of the estimators.
PLAIN = {
    "estimators.RobustClassifier": "estimators.noisy.classes.NoisyClasses",
    "estimators.RobustMultilabelClassifier": "estimators.noisy.tags.NoisyTags",
    "estimators.RobustRegressor": "estimators.noisy.numbers.NoisyNumbers",
}
