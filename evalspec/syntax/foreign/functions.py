"""Other tools' functions of columns, and their terms."""

from evalspec.syntax.foreign.wording import by_name, nearest, needless, write

_BEFOREHAND = "not supported; the nearest is to add that column to the table beforehand"

FUNCTIONS = by_name(
    {
        "as.factor as_factor as.character Categorical i step_num2factor": write("factor(x)"),
        "relevel fct_relevel Treatment step_relevel": write('factor(g, ref = "b")'),
        "ordered as.ordered": write(
            'factor(g, levels = ["a", "b"])', "its contrasts stay R's treatment ones"
        ),
        "as.numeric as.integer as.double astype float int": "to read a column as numbers, "
        'add `with numbers = ["x"]` to `data`',
        "as.Date ymd to_datetime": 'write a date in quotes alone, as in `date > "2024-01-31"`',
        "minimum": write("pmin(x, z)"),
        "maximum": write("pmax(x, z)"),
        "clip clamp": write("pmin(pmax(x, 0), 1)"),
        "power pow square": "write `x^2`, or in a formula `I(x^2)`",
        "ln step_log": write("log(x)"),
        "expm1": write("exp(x) - 1"),
        "tan": write("sin(x) / cos(x)"),
        "sinh": write("(exp(x) - exp(-x)) / 2"),
        "cosh": write("(exp(x) + exp(-x)) / 2"),
        "tanh": write("2 * plogis(2 * x) - 1"),
        "asinh arcsinh": write("log(x + sqrt(x^2 + 1))"),
        "atanh arctanh": write("log((1 + p) / (1 - p)) / 2"),
        "sign": write("ifelse(x > 0, 1, ifelse(x < 0, -1, 0))"),
        "qlogis": write("logit(p)"),
        "expit inv.logit invlogit sigmoid": write("plogis(x)"),
        "floor ceiling ceil trunc signif": nearest(
            "round(x)", "which takes the closest whole number"
        ),
        "asin acos atan arcsin arccos arctan acosh qnorm pnorm dnorm lgamma factorial rank ntile "
        "cumsum cumprod cummax cummin cummean ave paste paste0 substr grepl gsub nchar tolower "
        "toupper fct_lump step_other week day hour": _BEFOREHAND,
        "sort order rev rowMeans rowSums tapply difftime diffinv seasadj": _BEFOREHAND,
        "logb": write("log(w, 3)", "that is to the base 3"),
        "catg": write("factor(x)"),
        "asis": write("I(x)"),
        "nsk lspline": nearest("ns(x, knots = [0, 1])", "a natural cubic spline"),
        "any": write("max(x > 0)"),
        "all": write("min(x > 0)"),
        "step_smote SMOTE step_downsample step_upsample": nearest(
            "with threshold = 0.2", "which moves the cut instead"
        ),
        "percentile": write("quantile(x, 0.9)", "that is the 90th"),
        "IQR": write("quantile(x, 0.75) - quantile(x, 0.25)"),
        "mad": write("1.4826 * median(abs(x - median(x)))"),
        "range": "the ends are `min(x)` and `max(x)`; a range of numbers is written `1..5`",
        "weighted.mean": write("sum(w * x) / sum(w)"),
        "std stdev": write("sd(x)", "it divides by n − 1, where NumPy's divides by n"),
        "variance": write("var(x)"),
        "avg": write("mean(x)"),
        "corr corrcoef pearsonr": write("cor(x, z)"),
        "spearmanr kendalltau": nearest("cor(x, z)", "which is Pearson's"),
        "nrow n": write("count()"),
        "len length": write("count(x)"),
        "wday weekdays dayofweek": nearest("weekday(date)", "which counts from 1 on Monday"),
        "quarter": write("cut(month(date), [3, 6, 9])"),
        "is.na isna isnull isnan": write("is_missing(x)"),
        "na.omit complete.cases dropna drop_na step_naomit": needless(
            "rows with missing values are left out, and the report says so"
        ),
        "coalesce fillna replace_na": write("ifelse(is_missing(x), 0, x)"),
        "SimpleImputer step_impute_mean": write("impute(x, by = mean)"),
        "step_impute_linear": write("impute(x)"),
        "mice aregImpute IterativeImputer KNNImputer step_impute_knn step_impute_median "
        "step_impute_mode step_impute_bag": nearest("impute(x)", "one filling by regression"),
        "if_else where case_when": write("ifelse(x > 0, 1, 0)"),
        "between": write("x >= 0 and x <= 1"),
        "isin": write("x in [1, 2]"),
        "c": write("[1, 2, 3]"),
        "seq seq_len": "a range is written `1..5`",
        "Q": "put a name with spaces or signs in backticks",
        "cut2 qcut KBinsDiscretizer step_discretize": nearest(
            "cut(x, [0, 1])", "with breaks of your own"
        ),
        "rnorm": write("normal(0, 1)", "it draws one value for each row"),
        "runif": write("uniform(0, 1)"),
        "rbinom": nearest("bernoulli(0.5)", "which is one trial"),
        "rpois": write("poisson(2)"),
        "rexp": write("-log(uniform(0, 1))"),
        "rlnorm": write("exp(normal(0, 1))"),
        "shift l L Lag step_lag": write("lag(x, 1)"),
        "d": write("diff(x)"),
        "lead f": nearest("lag(x, 1)", "on the other columns instead"),
        "rollmean rolling": write("(x + lag(x, 1) + lag(x, 2)) / 3", "that window looks back"),
        "standardize zscore StandardScaler step_normalize": write("scale(x)"),
        "center step_center": write("I(x - mean(x))"),
        "MinMaxScaler step_range": write("I((x - min(x)) / (max(x) - min(x)))"),
        "boxcox BoxCox PowerTransformer step_BoxCox step_YeoJohnson": nearest(
            "compare {w, sqrt(w), log(w)} ~ x", "which tries a few powers"
        ),
        "OneHotEncoder get_dummies step_dummy model.matrix": needless(
            "text is coded as categories"
        ),
        "interaction step_interact": write("x:g"),
        "pol step_poly": write("poly(x, 2)"),
        "PolynomialFeatures polym": nearest("poly(x, 2) + poly(z, 2) + x:z", "written out by hand"),
        "rcs": nearest("ns(x, 3)", "the same kind of spline with other knots: 4 knots make 3 df"),
        "cr step_ns step_spline_natural": write("ns(x, 4)"),
        "step_bs step_spline_b": write("bs(x, 4)"),
        "SplineTransformer": nearest("bs(x, 4)", "with knots at quantiles"),
        "lsp": write("x + pmax(x - 1, 0)", "each knot has such a term"),
        "pspline smooth.spline lo loess lowess": nearest("s(x)", "a penalised cubic spline"),
        "te ti t2": nearest("ns(x, 3) * ns(z, 3)", "a tensor product with no penalty"),
        "fourier": write("sin(2 * pi * t / 12) + cos(2 * pi * t / 12)", "that is the first pair"),
        "strat": write("Surv(time, event) ~ x + strata(g)"),
        "Surv": "it is a response: `Surv(time, event) ~ x`",
        "cbind": "it is a response, of successes and failures: `cbind(successes, failures) ~ x`",
        "cluster": "end the statement in `with group = g`",
        "frailty": nearest("Surv(time, event) ~ x with group = g", "whose errors allow for groups"),
        "tt": nearest("Surv(time, event) ~ x + strata(g)", "where each stratum has its own hazard"),
        "Error re": nearest("(1 | g)", "a random intercept"),
        "fe": write("absorb(g)"),
        "sw": write("fit y ~ {x, z}"),
        "sw0": write("fit y ~ {1, x, z}"),
        "csw": write("fit y ~ {x, x + z}"),
        "csw0": write("fit y ~ {1, x, x + z}"),
    }
)
