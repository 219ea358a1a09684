# Writes terms.json. Run it in this folder: Rscript terms.R
suppressMessages({library(survival); library(splines); library(car); library(lmerTest)})
d <- read.csv("sample.csv")
pupils <- read.csv("../mixed/pupils.csv")
tight <- glm.control(1e-12, 100)
whole <- function(a) list(df = a$Df, statistic = a[, ncol(a) - 1], p = a[, ncol(a)])
rows <- function(a) whole(a[rownames(a) != "Residuals", ])
last <- function(df, statistic, p) lapply(list(df = df, statistic = statistic, p = p), tail, 1)
# The Wald test of the coefficients whose names match.
wald <- function(m, pattern, b = coef(m)) {
  at <- grep(pattern, rownames(vcov(m)))
  statistic <- drop(b[at] %*% solve(vcov(m)[at, at], b[at]))
  last(length(at), statistic, pchisq(statistic, length(at), lower.tail = FALSE))
}
ratio <- function(small, large) {
  statistic <- 2 * c(logLik(large) - logLik(small))
  df <- attr(logLik(large), "df") - attr(logLik(small), "df")
  last(df, statistic, pchisq(statistic, df, lower.tail = FALSE))
}
linear <- lm(y ~ x * kind * site + ns(z, 3), d)
logistic <- glm(event ~ x * kind + ns(z, 2), binomial, d, control = tight)
cox <- coxph(Surv(time, event) ~ x * kind + z, d, eps = 1e-11)
ordinal <- MASS::polr(factor(grade) ~ x + kind, d, Hess = TRUE, control = list(reltol = 1e-14))
classes <- nnet::multinom(factor(grade) ~ x + kind, d, Hess = TRUE, trace = FALSE, reltol = 1e-14)
inflated <- pscl::zeroinfl(count ~ x + kind | z + kind, d, reltol = 1e-12)
mixed <- anova(lmer(y ~ x + kind + (1 | school), pupils), type = 2)
f <- anova(lm(y ~ x + z, d), lm(y ~ x + ns(z, 3) + kind, d))
gamma <- lapply(c(w ~ x, w ~ x + kind), glm, Gamma("log"), d, control = tight)
gamma <- anova(gamma[[1]], gamma[[2]], test = "F")
robust <- linearHypothesis(lm(y ~ poly(x, 3), d), cbind(0, 0, diag(2)), white.adjust = "hc3")
ml <- function(formula) lmer(formula, pupils, REML = FALSE)

jsonlite::write_json(path = "terms.json", digits = 10, auto_unbox = TRUE, pretty = TRUE, list(
  terms = list(
    "y ~ x * kind * site + ns(z, 3) with se = classical" = rows(Anova(linear)),
    "y ~ x * kind * site + ns(z, 3) with se = hc3" = rows(Anova(linear, white.adjust = "hc3")),
    "event ~ x * kind + ns(z, 2)" = rows(Anova(logistic, test.statistic = "Wald")),
    "Surv(time, event) ~ x * kind + z" = rows(Anova(cox, test.statistic = "Wald")),
    "y ~ x + kind + (1 | school)" = list(df = mixed$NumDF, statistic = mixed[, 5], p = mixed[, 6])
  ),
  last_term = list(
    "grade ~ x + kind as ordinal" = wald(ordinal, "kind"),
    "grade ~ x + kind as multinomial" = wald(classes, "kind", c(t(coef(classes)))),
    "count ~ x + kind + zero(z + kind) as zip with se = classical" = wald(inflated, "zero_kind")
  ),
  nested = list(
    "y ~ x + z vs y ~ x + ns(z, 3) + kind with se = classical" = last(f$Df, f$F, f[, 6]),
    "w ~ x vs w ~ x + kind as gamma with se = classical" = last(gamma$Df, gamma$F, gamma[, 6]),
    "y ~ x vs y ~ poly(x, 3) with se = hc3" = last(robust$Df, robust$F, robust[, 4]),
    "y ~ x vs y ~ poly(x, 3, raw = true) with se = hc3" = last(robust$Df, robust$F, robust[, 4]),
    "event ~ x vs event ~ x * kind + ns(z, 2)" = wald(logistic, "kind|ns"),
    "event ~ x vs event ~ x * kind + ns(z, 2) with se = classical" =
      ratio(update(logistic, . ~ x), logistic),
    "Surv(time, event) ~ z vs Surv(time, event) ~ x * kind + z" = wald(cox, "x|kind"),
    "Surv(time, event) ~ z vs Surv(time, event) ~ x * kind + z with se = classical" =
      ratio(update(cox, . ~ z), cox),
    "grade ~ x vs grade ~ x + kind as ordinal" = wald(ordinal, "kind"),
    "grade ~ x vs grade ~ x + kind as multinomial" = wald(classes, "kind", c(t(coef(classes)))),
    "count ~ x + zero(z) vs count ~ x + kind + zero(z + kind) as zip with se = classical" =
      ratio(pscl::zeroinfl(count ~ x | z, d), inflated),
    "y ~ x + (1 | school) vs y ~ x + kind + (1 | school) with se = classical" =
      ratio(ml(y ~ x + (1 | school)), ml(y ~ x + kind + (1 | school)))
  ),
  ratios = list(
    "event ~ x * kind + ns(z, 2)" = exp(cbind(coef(logistic), confint.default(logistic)))[2, ],
    "Surv(time, event) ~ x * kind + z" = summary(cox)$conf.int[1, -2]
  )
))
