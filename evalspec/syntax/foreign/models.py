"""Other tools' ways to fit, search and read a model."""

from evalspec.syntax.foreign.wording import by_name, nearest, needless, write

_COX = "fit Surv(time, event) ~ x"

MODELS = by_name(
    {
        "lm ols OLS aov LinearRegression linear_reg lm_robust": write("fit y ~ x"),
        "wls WLS": write("fit y ~ x with weights = w"),
        "glm Glm GLM": "write the formula and then its family, such as `fit event ~ x as binomial`",
        "lrm Logit logistic_reg": write("fit event ~ x as binomial"),
        "LogisticRegression": write(
            "fit event ~ x as binomial", "scikit-learn's penalty needs `ridge(x + z)`"
        ),
        "PoissonRegressor poisson_reg": write("fit visits ~ x as poisson"),
        "glm.nb": write("fit visits ~ x as negbin"),
        "multinom multinom_reg MNLogit": write("fit grade ~ x as multinomial"),
        "mlogit": nearest("fit grade ~ x as multinomial", "whose predictors are the chooser's"),
        "polr clm orm": write("fit grade ~ x as ordinal"),
        "clmm": nearest("fit grade ~ x as ordinal with group = g", "which has no random effects"),
        "rq lad Rq QuantileRegressor": write("fit y ~ x as quantile(0.5)"),
        "rlm lmrob HuberRegressor": nearest("fit y ~ x as quantile(0.5)", "which fits the median"),
        "zeroinfl": write("fit visits ~ x + zero(z) as zip"),
        "hurdle": nearest("fit visits ~ x + zero(z) as zip", "where the counts make zeros too"),
        "betareg": nearest("fit logit(p) ~ x", "a linear model of the log odds"),
        "nls nlme nlmer": nearest("fit y ~ s(x)", "a curve of no set form"),
        "lmer lme mixedlm MixedLM": write("fit y ~ x + (1 | g)"),
        "glmer glmmTMB": write("fit event ~ x + (1 | g) as binomial"),
        "glmer.nb": write("fit visits ~ x + (1 | g) as negbin"),
        "gee geeglm GEE": nearest("fit y ~ x with group = g", "which is GEE under independence"),
        "gls Gls": nearest(
            "fit y ~ x with time = t", "least squares with errors that allow for time"
        ),
        "gam bam gen_additive_mod": write("fit y ~ s(x) + z"),
        "gamm gamm4": nearest("fit y ~ ns(x, 4) + (1 | g)", "whose spline has no penalty"),
        "feols felm plm": write("fit y ~ x + absorb(g)"),
        "fepois": write("fit visits ~ x + absorb(g) as poisson"),
        "feglm fenegbin clogit": nearest(
            "fit event ~ x + g as binomial", "with a coefficient for each level, in your own family"
        ),
        "ivreg iv_robust tsls": nearest("fit y ~ z", "the reduced form, which is not the effect"),
        "coxph cph CoxPHFitter proportional_hazards": write(_COX),
        "survreg psm flexsurvreg survival_reg": nearest(
            _COX, "which is Cox's model, with no set baseline"
        ),
        "survfit survdiff npsurv": nearest("fit Surv(time, event) ~ g", "which is Cox's model"),
        "coxme": nearest(f"{_COX} with group = g", "which has no random effects"),
        "crr finegray": nearest(_COX, "which fits one cause's hazard, with the others censored"),
        "glmnet cv.glmnet": "write `lasso(x + z)`, `ridge(x + z)` or `enet(x + z)`",
        "Lasso LassoCV": write("lasso(x + z)"),
        "Ridge RidgeCV LogisticRegressionCV lm.ridge": write("ridge(x + z)"),
        "ElasticNet ElasticNetCV elastic_net elasticnet": write("enet(x + z)"),
        "step stepAIC": write("stepwise(x + z)"),
        "fastbw": nearest("backward(x + z)", "which refits at each step"),
        "RFE RFECV": nearest("backward(x + z)", "which drops terms by AIC"),
        "SequentialFeatureSelector": nearest("forward(x + z)", "which adds terms by AIC"),
        "SelectKBest": nearest("top(x + z, 1)", "which ranks terms by their correlation"),
        "regsubsets leaps": write("best_subset(x + z, 1)"),
        "dredge": write("compare y ~ subsets(x + z) by aicc"),
        "model.sel aictab": write("compare y ~ {x, x + z} by aicc"),
        "model.avg": write("average(subsets(x + z), by = aicc)"),
        "drop1": write("compare y ~ drop_one(x + z)"),
        "add1": write("compare y ~ x + {1, z, w}"),
        "GridSearchCV tune_grid tune select_best": write("choose(tree(x + z, 1..3))"),
        "RandomizedSearchCV tune_bayes": nearest(
            "choose(tree(x + z, 1..3))", "which tries each value"
        ),
        "rpart decision_tree DecisionTreeRegressor DecisionTreeClassifier": write("tree(x + z, 3)"),
        "ctree": nearest("tree(x + z, 3)", "which is CART"),
        "randomForest ranger rand_forest random_forest rf RandomForestRegressor "
        "RandomForestClassifier": write("forest(x + z)"),
        "bagging ExtraTreesRegressor ExtraTreesClassifier bag_tree cforest": nearest(
            "forest(x + z)", "a random forest"
        ),
        "boost_tree HistGradientBoostingRegressor HistGradientBoostingClassifier": write(
            "boost(x + z)"
        ),
        "gbm xgboost xgb lightgbm catboost GradientBoostingRegressor GradientBoostingClassifier "
        "AdaBoostClassifier XGBRegressor XGBClassifier LGBMRegressor LGBMClassifier": nearest(
            "boost(x + z)", "scikit-learn's histogram boosting"
        ),
        "kknn nearest_neighbor KNeighborsRegressor KNeighborsClassifier": write(
            "knn(x + z, 5)", "it standardises the columns"
        ),
        "prcomp princomp PCA pca step_pca": nearest(
            "pcr(x + z, 1)", "which regresses on the components"
        ),
        "plsr PLSRegression step_pls": write("pls(x + z, 1)"),
        "LinearDiscriminantAnalysis discrim_linear": write("event ~ lda(x + z)"),
        "QuadraticDiscriminantAnalysis discrim_quad": write("event ~ qda(x + z)"),
        "naiveBayes naive_Bayes GaussianNB": write("event ~ naive_bayes(x + z)"),
        "svm svr SVC SVR LinearSVC ksvm svm_rbf svm_linear svm_poly nnet mlp MLPRegressor "
        "MLPClassifier mars earth bart brm stan_glm GaussianProcessRegressor": nearest(
            "given(x)",
            "for predictions made elsewhere; Python can pass in any scikit-learn estimator",
        ),
        "DummyRegressor DummyClassifier null_model meanf": write("fit y ~ 1"),
        "Arima ARIMA arima_reg": write("arima(1, 0, 1)"),
        "sarima SARIMAX": write("arima(1, 0, 1) + seasonal(0, 1, 1)"),
        "auto.arima auto_arima": nearest(
            "choose(arima(0..2, 1, 0..2), by = aicc)", "where you set the differences"
        ),
        "arma ARMA": write("arima(1, 0, 1)"),
        "arfima garch": nearest("arima(1, 1, 1)", "with whole differences and one variance"),
        "VAR varima": nearest("fit y ~ lag(y, 1) + lag(x, 1) with time = t", "one equation of it"),
        "ar AR": nearest("choose(arima(0..5, 0, 0), by = aic)", "which fits by likelihood"),
        "ETS exp_smoothing ExponentialSmoothing": write("ets()"),
        "ses holt hw HoltWinters tbats bats thetaf stlf stl prophet nnetar croston": nearest(
            "ets()", "which chooses its own form"
        ),
        "rwf RW": "write `naive()`, or `drift()` for a walk with drift",
        "tslm TSLM trend season": write("fit y ~ t + factor(month(date)) with time = date"),
        "ts tsibble": "declare the column of times: `with time = t, period = 12`",
    }
)

# What is done with a fitted model, or round one.
STEPS = by_name(
    {
        "summary print tidy glance confint coef coefficients fixef ranef VarCorr logLik coeftest "
        "plot autoplot collect_metrics": needless(
            "each statement reports its own tables and figures"
        ),
        "anova lrtest waldtest etable modelsummary stargazer": write("fit y ~ x vs y ~ x + z"),
        "fitted resid residuals": "not supported; the nearest is `predict using NAME`",
        "cox.zph vif gam.check checkresiduals": "not supported; the nearest "
        "is the notes and figures of `fit`",
        "update": "write the new formula out; `terms base = x + z` names what several share",
        "head str dim View setwd install.packages": needless("a spec holds only the analysis"),
        "Anova": needless("`fit` tests each term"),
        "AIC BIC AICc": write("compare y ~ {x, x + z} by aic, bic, aicc"),
        "t.test ttest_ind": nearest("fit y ~ g", "a regression on the two groups"),
        "cor.test": nearest("bootstrap cor(x, z)", "which gives an interval"),
        "chisq.test fisher.test": nearest("fit event ~ g as binomial", "which tests the term"),
        "vcovHC": write("with se = hc3"),
        "vcovCL robcov": nearest("with group = g", "which takes the jackknife over groups"),
        "NeweyWest vcovHAC": nearest(
            "with time = t", "which allows for serial correlation in another way"
        ),
        "margins avg_slopes avg_comparisons partial_dependence": write("effects x"),
        "emmeans Predict ggpredict allEffects": nearest(
            "effects x", "which averages over the rows used"
        ),
        "augment predict_proba": write("predict x = [1, 2]"),
        "vip varImp importance permutation_importance": nearest(
            "compare y ~ forest(drop_one(x + z))", "which refits without each term"
        ),
        "boot bootcov bootstraps resample": write("bootstrap coef from y ~ x"),
        "bootMer": write("bootstrap coef from y ~ x + (1 | g) by parametric"),
        "cross_val_score cross_validate fit_resamples cv.glm trainControl": write(
            "compare y ~ x by cv(10)"
        ),
        "validate": write("compare y ~ x by optimism"),
        "calibrate val.prob": nearest(
            "compare event ~ x by optimism(metric = calibration_slope)", "which gives the slope"
        ),
        "roc.test": write("compare event ~ {given(x), given(z)} by auc"),
        "dm.test": write("compare y ~ {naive(), ets()} by cv(horizon = 1) with time = t"),
        "subset filter query": write("where x > 0"),
        "mutate transform assign": write("let v = x / z"),
        "group_by groupby split": write("per g"),
        "merge left_join inner_join pivot_longer pivot_wider melt": "not supported; the nearest "
        "is to join and reshape the tables beforehand",
        "recipe workflow Pipeline make_pipeline ColumnTransformer": "write the steps as terms, "
        "such as `lasso(impute(x) + log(w))`; each training set learns them anew",
        "datadist set_engine set_mode attach": needless("a spec needs no such set-up"),
    }
)
