# Writes pupils.csv and answers.json. Run it in this folder.
suppressMessages({library(lmerTest); library(glmmTMB)})
set.seed(3)
n <- 420
class <- sample(36, n, TRUE, prob = runif(36, 0.3, 1))
d <- data.frame(
  school = paste0("s", (class - 1) %/% 4), room = (class - 1) %% 4, class = class,
  rater = sample(letters[1:12], n, TRUE), x = round(rnorm(n, 3), 2), z = round(rnorm(36), 2)[class],
  kind = sample(c("a", "b", "c"), n, TRUE), w = round(runif(n, 0.5, 4), 1), fold = sample(rep(1:3, n / 3))
)
effect <- function(g, sd) rnorm(length(unique(g)), 0, sd)[as.integer(factor(g))]
eta <- with(d, 0.4 * (x - 3) + 0.3 * z + effect(class, 0.6) + effect(school, 0.6) + effect(rater, 0.5) +
  (x - 3) * effect(class, 0.4) + (kind == "b") * effect(class, 0.8) + (kind == "c") * effect(class, 0.8))
d$y <- round(10 + 2 * eta + rnorm(n), 3)
d$flat <- round(d$x + resid(lm(rnorm(n) ~ factor(class))), 3)
d$event <- rbinom(n, 1, plogis(eta))
d$size <- sample(3:9, n, TRUE)
d$hits <- rbinom(n, d$size, plogis(eta))
d$count <- rnbinom(n, mu = d$w * exp(eta / 2), size = 3)
write.csv(d, "pupils.csv", row.names = FALSE, quote = FALSE)

tight <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-10))
linear <- function(formula, weighted = FALSE, ours = formula) {
  d$weight <- if (weighted) d$w else 1
  m <- lmer(as.formula(formula), d, weights = weight, control = tight)
  s <- coef(summary(m)); v <- as.data.frame(VarCorr(m)); v <- v[v$grp != "Residual", ]
  list(
    spec = paste(ours, if (weighted) "with weights = w"), estimate = s[, 1], se = s[, 2], df = s[, 3],
    p = s[, 5], sd = sort(v$sdcor[is.na(v$var2)]), correlation = v$sdcor[!is.na(v$var2)], sigma = sigma(m),
    log_likelihood = as.numeric(logLik(lme4::lmer(as.formula(formula), d, weights = weight, REML = FALSE, control = tight))),
    fitted = head(fitted(m), 8)
  )
}
laplace <- function(formula, family, ours) {
  m <- glmmTMB(as.formula(formula), d, family)
  s <- coef(summary(m))$cond
  list(
    spec = paste(formula, "as", ours), estimate = s[, 1], se = s[, 2],
    sd = sort(unlist(lapply(VarCorr(m)$cond, attr, "stddev"))), log_likelihood = as.numeric(logLik(m)),
    theta = if (ours == "negbin") sigma(m) else numeric(), fitted = head(fitted(m), 8)
  )
}
fits <- list(
  linear("y ~ x + z + (1 | class)"), linear("y ~ x * z + kind + (x | class)"), linear("y ~ x + (x || class)"),
  linear("y ~ x + (1 | school/room)"), linear("y ~ x + (1 | class) + (1 | rater)"),
  linear("y ~ x + z + (x | class) + (1 | school) + (1 | rater)"), linear("y ~ x + (0 + kind | class)"),
  linear("y ~ x + offset(z) + (x | class)", weighted = TRUE), linear("flat ~ x + (1 | class)"),
  laplace("event ~ x + z + (1 | class)", binomial, "binomial"),
  laplace("event ~ x + (1 | class) + (1 | rater)", binomial("probit"), "binomial(probit)"),
  laplace("cbind(hits, size - hits) ~ x + kind + (x | class)", binomial, "binomial"),
  laplace("cbind(hits, size - hits) ~ x + (1 | class)", binomial("cloglog"), "binomial(cloglog)"),
  laplace("count ~ x + offset(log(w)) + (1 | school/room)", poisson, "poisson"),
  laplace("count ~ x + z + offset(log(w)) + (1 | class) + (1 | rater)", nbinom2, "negbin")
)

slopes <- lmer(y ~ x + (x | class) + (1 | rater), d, control = tight)
effects <- as.data.frame(ranef(slopes))
effects <- effects[effects$grpvar == "rater", ]
held_out <- function(folds, ...) mean(unlist(lapply(unique(folds), function(k) {
  m <- lme4::lmer(y ~ x + (x | class), d[folds != k, ], REML = FALSE, control = tight)
  (d$y[folds == k] - predict(m, d[folds == k, ], allow.new.levels = TRUE))^2
})))
answers <- list(
  fits = fits, ratios = ranova(slopes)$LRT[-1], effects = effects$condval, effect_sds = effects$condsd,
  known_groups = held_out(d$fold), new_groups = held_out(d$class)
)
jsonlite::write_json(answers, "answers.json", digits = I(9))
