"""Other tools' options and arguments."""

from evalspec.syntax.foreign.wording import by_name, nearest, needless, write

# Ours that mean the same. The first that the statement or the function takes is offered.
SYNONYMS = by_name(
    {
        "R B n_resamples nsim": "reps",
        "times n_repeats": "reps repeats",
        "conf conf.level conf_level confidence_level": "level",
        "K v n nfolds nfold n_splits number": "k",
        "n_neighbors neighbors ncomp num_comp n_components nvmax": "k",
        "foldid": "folds",
        "test_size": "share",
        "h": "horizon",
        "max_train_size": "window",
        "na.strings na_values na": "missing",
        "cluster clusters groups": "group",
        "weight sample_weight case_weights var_weights": "weights",
        "freq_weights fweight": "frequency",
        "probs q": "p tau",
        "lambda": "penalty",
        "l1_ratio mixture": "mix",
        "scoring metrics type.measure": "metric",
        "vcov cov_type se_type": "se",
        "cutoff": "threshold",
        "ntree num.trees n.trees n_estimators nrounds": "trees",
        "max_depth maxdepth max.depth tree_depth": "depth",
        "min_samples_leaf minbucket n.minobsinnode": "leaf",
        "mtry max_features": "tries",
        "learning_rate learn_rate eta shrinkage": "rate",
        "cp cost_complexity": "prune",
        "deg_free": "df",
        "dec": "decimal",
        "delim delimiter": "sep",
        "fileEncoding": "encoding",
        "sheet_name": "sheet",
        "skipfooter": "footer",
    }
)
ADVICE = by_name(
    {
        "na.rm na.action skipna": needless("missing values are left out, and the report says so"),
        "seed random_state": "put `seed 42` above the statement",
        "group groups cluster clusters id": "end the statement in `with group = g`",
        "panel.id index": write("with group = g, time = t"),
        "weights weight sample_weight": "end the statement in `with weights = w`",
        "class_weight classwt scale_pos_weight sampsize": nearest(
            "with threshold = 0.2",
            "which moves the cut and keeps the probabilities true; `weights` weigh rows",
        ),
        "stratify strata": needless("splits are stratified wherever the response has classes"),
        "alpha": "scikit-learn's `alpha` is `penalty`, glmnet's is `mix`, "
        "and a test's is 1 − `level`",
        "C cost": nearest("ridge(x + z, penalty = 0.1)", "where a larger value shrinks more"),
        "penalty": write("ridge(x + z, penalty = 0.1)"),
        "penalty.factor": "put the terms that are not to shrink outside: `x + lasso(z + w)`",
        "family dist distribution": "name the family after the formula, such as `as binomial`",
        "freq": "a season is `with time = t, period = 12`, and counts `with frequency = visits`",
        "link": write("as binomial(probit)"),
        "tau": write("as quantile(0.9)"),
        "data": write("using NAME"),
        "newdata new_data": write("predict using NAME"),
        "subset": write("where x > 0"),
        "split fsplit": write("per g"),
        "offset exposure": "it is a term: `offset(log(w))`",
        "random": "it is a term: `(1 | g)`",
        "fixef": "it is a term: `absorb(g)`",
        "ziformula": "it is a term: `visits ~ x + zero(z) as zip`",
        "xreg exog": "regressors stand beside the model: `arima(1, 0, 1) + x`",
        "order": write("arima(1, 0, 1)"),
        "seasonal seasonal_order": write("arima(1, 0, 1) + seasonal(0, 1, 1)"),
        "intercept fit_intercept include.mean": "a formula drops its intercept with `y ~ 0 + x`",
        "contrasts": nearest(
            'factor(g, ref = "b")', "which sets the reference of treatment contrasts"
        ),
        "REML": needless("`fit` uses REML, and `compare` maximum likelihood"),
        "nAGQ": "not supported; the nearest is the default, Laplace's approximation",
        "ties": "not supported; the nearest is the default, Efron's method",
        "bs sp fx": nearest("s(x, k = 10)", "a cubic regression spline whose penalty REML chooses"),
        "direction": "write `forward(x + z)`, `backward(x + z)` or `stepwise(x + z)`",
        "min_n minsplit min_samples_split nodesize min.node.size": nearest(
            "tree(x + z, 3, leaf = 5)", "the fewest rows in a leaf, not in a node to split"
        ),
        "ccp_alpha": nearest("tree(x + z, prune = 0.01)", "a share of the root's impurity"),
        "prop train_size": write(
            "holdout(0.25)", "that is the share tested, not the share trained on"
        ),
        "skip skiprows": "`data` takes the line of the header, from 1: `with header = 3`",
        "standardize normalize": needless("methods that need standardised columns make them"),
        "n_jobs cores parallel nthread num.threads": needless("`--jobs` sets the cores"),
        "verbose trace control solver optimizer tol maxit stringsAsFactors": needless(
            "evalspec has no such setting"
        ),
        "metric scoring": "it belongs to a held-out criterion, as in `by cv(10, metric = mae)`",
        "num_leaves max_leaf_nodes": nearest("boost(x + z, depth = 4)", "which limits the depth"),
        "repeats": "it belongs to `cv` or `holdout`, as in `by cv(10, repeats = 5)`",
        "times": "it is `reps` in a `bootstrap`, and `repeats` in `cv`",
        "folds cv": "it belongs to `cv`, as in `by cv(5)` or `by cv(folds = g)`",
        "horizon h": "it belongs to `cv`, as in `by cv(horizon = 12) with time = t`",
        "threshold cutoff": "it belongs to `compare`, which can end in `with threshold = 0.2`",
    }
)
# Names whose meaning depends on the statement or the function that they are given to.
BY_OWNER = {
    "bootstrap": by_name({"strata stratify": write("by strata(g)")}),
    "holdout": {"p": ADVICE["prop"]},
    "cut": {"right": "not supported; each interval is closed on the right, so move the breaks"},
    "factor": {"labels": 'rename the values first: `let v = ifelse(x == 1, "a", "b")`'},
    "s": {
        "by": nearest("fit y ~ s(x) per g", "which fits each level apart"),
        "df": nearest("ns(x, 4)", "a spline with those degrees of freedom and no penalty"),
    },
}
