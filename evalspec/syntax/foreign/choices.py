"""Other tools' names for what a spec picks from a list: families, criteria, metrics and so on."""

from evalspec.syntax.foreign.wording import by_name, nearest, write

_ROBUST = "with the same estimates; its default errors allow for overdispersion"
_COX = "Surv(time, event) ~ x"

FAMILIES = by_name(
    {
        "normal linear ols": write("gaussian"),
        "logit bernoulli binary": write("binomial"),
        "probit": write("binomial(probit)"),
        "cloglog": write("binomial(cloglog)"),
        "Gamma": "write `gamma(log)`, or `gamma(inverse)` for R's default link",
        "quasibinomial": nearest(
            "binomial",
            "with the same estimates; for shares, its default errors allow for overdispersion",
        ),
        "quasipoisson": nearest("poisson", _ROBUST),
        "quasi tweedie Tweedie tw": nearest(
            "poisson", "which fits the log of the mean, with robust errors"
        ),
        "nb nbinom nbinom2 negative.binomial negative_binomial NegativeBinomial": write("negbin"),
        "nbinom1 genpois compois": nearest("negbin", "whose variance is quadratic in the mean"),
        "inverse.gaussian exponential": nearest(
            "gamma", "whose variance goes with the squared mean"
        ),
        "lognormal": "take the log of the response: `log(w) ~ x`",
        "beta betar beta_family": nearest("logit(p) ~ x", "a linear model of the log odds"),
        "betabinomial": nearest(
            "binomial", "whose default errors for shares allow for overdispersion"
        ),
        "mgaussian mvn gaulss": nearest("gaussian", "for one response, with one variance"),
        "tobit": nearest(_COX, "for a response that is censored from above"),
        "multinom softmax categorical": write("multinomial"),
        "polr ordered cumulative ocat": write("ordinal"),
        "median rq": write("quantile(0.5)"),
        "student scat t huber": nearest("quantile(0.5)", "which fits the median"),
        "zeroinfl": "write `zip` or `zinb`",
        "hurdle ziP truncated_poisson": nearest("zip", "where the counts make zeros too"),
        "coxph cox.ph survival": write(_COX, "it needs no family"),
        "weibull loglogistic": nearest(_COX, "which is Cox's model, with no set baseline"),
    }
)
CRITERIA = by_name(
    {
        "AIC": write("aic"),
        "BIC sbc SBC": write("bic"),
        "AICc": write("aicc"),
        "Cp mallows": write("cp"),
        "aicu looic elpd QAIC QAICc qaic qaicc QIC qic cAIC caic DIC dic WAIC waic": nearest(
            "cv", "which assumes no likelihood"
        ),
        "hqic HQIC ebic EBIC": nearest("bic", "which has another penalty"),
        "GCV gcv GCV.Cp ubre": nearest("loo", "which GCV approximates"),
        "loocv LOOCV loo_cv LeaveOneOut press PRESS": write("loo"),
        "kfold KFold StratifiedKFold vfold_cv": write("cv(10)"),
        "repeatedcv RepeatedKFold RepeatedStratifiedKFold": write("cv(10, repeats = 5)"),
        "GroupKFold StratifiedGroupKFold group_vfold_cv": write("cv(5) with group = g"),
        "LeaveOneGroupOut": write("loo with group = g"),
        "PredefinedSplit": write("cv(folds = g)"),
        "TimeSeriesSplit": nearest("cv(5) with time = t", "whose windows cover the later half"),
        "tsCV rolling_origin timeslice": write("cv(horizon = 1) with time = t"),
        "sliding_window sliding_period": write("cv(horizon = 1, window = 24) with time = t"),
        "train_test_split initial_split validation_split": write(
            "holdout(0.25)", "that is the share tested"
        ),
        "initial_time_split": write("holdout(0.25) with time = t"),
        "mc_cv ShuffleSplit StratifiedShuffleSplit LGOCV": write("holdout(0.25, repeats = 20)"),
        "nested_cv": write("compare y ~ choose(poly(x, 1..3)) by cv"),
        "boot bootstrap bootstraps oob": nearest(
            "boot632", "which blends the out-of-bag and training errors"
        ),
        "validate optimism_boot": write("optimism"),
        "apparent": write("train"),
        "adj.r.squared adjr2": write("adj_r2"),
        "r2": "write `adj_r2`, or `cv(metric = r2)`",
        "anova lrt LRT lrtest": write("fit y ~ x vs y ~ x + z", "it tests the addition"),
        "logLik loglik": nearest("aic", "which charges the log likelihood for each parameter"),
    }
)
METRICS = by_name(
    {
        "mean_squared_error neg_mean_squared_error": write("mse"),
        "root_mean_squared_error neg_root_mean_squared_error": write("rmse"),
        "mean_absolute_error neg_mean_absolute_error": write("mae"),
        "mean_absolute_percentage_error neg_mean_absolute_percentage_error": write(
            "mape", "it is in percent"
        ),
        "mdape MdAPE smape sMAPE wape mpe MPE": nearest(
            "mape", "which divides each absolute error by the observed value"
        ),
        "nrmse rrmse rse rpd rpiq": nearest("r2", "which also sets the error against the spread"),
        "recall_macro": write("balanced_accuracy"),
        "rmsse RMSSE": nearest("mase", "which scales the absolute error"),
        "msle rmsle mean_squared_log_error neg_mean_squared_log_error": nearest(
            "rmse", "of the response `log1p(w)`"
        ),
        "mdae medae median_absolute_error neg_median_absolute_error huber_loss max_error": nearest(
            "mae", "the mean absolute error"
        ),
        "r2_score rsq_trad r.squared": write("r2"),
        "rsq Rsquared ccc explained_variance": nearest(
            "r2", "which is 1 − SSE/SST, and no squared correlation"
        ),
        "mean_pinball_loss": write("pinball"),
        "crps CRPS": nearest("pinball", "at one quantile"),
        "mean_poisson_deviance neg_mean_poisson_deviance mean_gamma_deviance": write(
            "deviance", "it is that of the candidate's family"
        ),
        "roc_auc roc_auc_score auroc roc ROC": write("auc"),
        "roc_auc_ovr roc_auc_ovo gini Dxy dxy somers2": nearest(
            "auc", "of two classes; Somers' D is twice that, less 1"
        ),
        "pr_auc aucpr prauc auprc": nearest(
            "average_precision", "the same area without interpolation"
        ),
        "average_precision_score": write("average_precision"),
        "log_loss neg_log_loss mn_log_loss logLoss cross_entropy": write("logloss"),
        "brier_class brier_score brier_score_loss neg_brier_score": write("brier"),
        "accuracy_score acc": write("accuracy"),
        "zero_one_loss error_rate misclassification class": write("error"),
        "bal_accuracy balanced_accuracy_score": write("balanced_accuracy"),
        "kap kappa Kappa cohen_kappa_score mcc matthews_corrcoef j_index": nearest(
            "balanced_accuracy", "which also allows for unequal classes"
        ),
        "sens sensitivity recall_score tpr": write("recall"),
        "spec tnr": write("specificity"),
        "fpr fnr npv": nearest("specificity", "with `recall` beside it"),
        "ppv precision_score": write("precision"),
        "f_meas f1_score": write("f1"),
        "f2 fbeta_score f1_macro f1_micro f1_weighted jaccard": nearest("f1", "of two classes"),
        "c_index cindex concordance_index concordance_survival": write("concordance"),
        "brier_survival roc_auc_survival": nearest(
            "concordance", "which scores only the order of the risks"
        ),
    }
)
_SCHEMES = by_name(
    {
        "group cluster clusters": "declare `with group = g`, and whole groups are resampled",
        "ordinary case cases pairs iid": write("rows"),
        "stratified": write("strata(g)"),
        "block moving_block": write("blocks"),
        "fixed": write("circular"),
        "geom": write("stationary"),
        "residual": write("residuals"),
        "balanced antithetic permutation bayesian jackknife": nearest(
            "rows", "the ordinary bootstrap"
        ),
    }
)
_INTERVALS = by_name(
    {
        "perc": write("percentile"),
        "norm": write("normal"),
        "stud t": write("studentized"),
        "bc abc": nearest("bca", "which also allows for skewness"),
    }
)
_ERRORS = by_name(
    {
        "iid standard const nonrobust": write("classical"),
        "hetero stata": write("hc1"),
        "robust sandwich": "write `hc3`, or `hc1` for Stata's",
        "hc0 HC0 white": nearest("hc1", "which corrects for the degrees of freedom"),
        "hc2 HC2 hc4 HC4 hc5 HC5": nearest("hc3", "which corrects for leverage in another way"),
        "cluster clustered CR1 CR2 CR3": "remove it, and declare `with group = g`",
        "hac HAC NW newey_west": "remove it, and declare `with time = t`",
        "twoway DK driscoll_kraay": "remove it, and declare `with group = g, time = t`",
        "boot bootstrap": write("bootstrap coef from y ~ x"),
    }
)
_RULES = by_name({"lambda.min": write("min"), "lambda.1se oneSE": write("one_se")})
_LINKS = by_name(
    {
        "loglog": nearest("binomial(cloglog)", "which is the same with the classes in reverse"),
        "log": nearest("poisson", "which fits the log of the mean, with robust errors"),
        "logistic": write("ordinal(logit)"),
    }
)

# By what the error calls the unknown word.
BY_PLACE = {
    "family": FAMILIES,
    "criterion": CRITERIA,
    "metric": METRICS,
    "scheme": _SCHEMES,
    "interval": _INTERVALS,
    "kind of standard error": _ERRORS,
    "rule": _RULES,
    "link": _LINKS,
}
