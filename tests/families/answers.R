# Writes sample.csv and answers.json. Run it in this folder: Rscript answers.R
library(survival)
set.seed(17)
n <- 160
x <- round(rnorm(n), 3)
z <- round(runif(n, 0, 4), 3)
kind <- sample(c("a", "b", "c"), n, TRUE)
eta <- 0.7 * x - 0.3 * z + 0.5 * (kind == "b")
lasts <- ceiling(8 * rexp(n, exp(eta)))
ends <- ceiling(runif(n, 0, 50))
d <- data.frame(
  x, z, kind, site = sample(c("n", "s"), n, TRUE), w = round(runif(n, 0.5, 3), 2),
  copies = sample(3, n, TRUE), g = sample(20, n, TRUE), fold = rep(1:4, n / 4),
  time = pmin(lasts, ends) - 1, event = as.integer(lasts <= ends),
  grade = findInterval(eta + rlogis(n), c(-1.5, -0.2, 1)) + 1,
  y = round(2 + eta + rnorm(n) * (1 + z / 4), 4),
  count = rnbinom(n, 2, mu = exp(1.3 + eta / 2)) * (runif(n) > plogis(-1.5 + z / 2))
)
write.csv(d, "sample.csv", row.names = FALSE, quote = FALSE)
copied <- d[rep(1:n, d$copies), ]

figures <- function(m, estimate = coef(m), ...)
  list(estimate = unname(estimate), se = unname(sqrt(diag(vcov(m)))), aic = AIC(m), ...)
cv <- function(score) mean(sapply(1:4, function(k) score(d[d$fold != k, ], d[d$fold == k, ])))
cox <- function(formula, data = d, ...) {
  m <- coxph(formula, data, eps = 1e-11, model = TRUE, ...)
  figures(m, bic = BIC(m), concordance = m$concordance[["concordance"]], check = unname(cox.zph(m)$table[, 1]),
          risk = unname(predict(m, d[1:5, ], "risk", reference = "sample")))
}
ordinal <- function(method, formula = factor(grade) ~ x + kind) {
  m <- ordinal::clm(formula, data = d, link = method, control = list(gradTol = 1e-10))
  order <- c(seq_along(m$beta) + 3, 1:3)
  list(estimate = unname(coef(m)[order]), se = unname(sqrt(diag(vcov(m)))[order]), aic = AIC(m))
}
quantile <- function(m) list(estimate = unname(coef(m)), se = unname(summary(m, se = "nid")$coefficients[, 2]))
inflated <- function(formula, dist, data = d) pscl::zeroinfl(formula, data, dist = dist, reltol = 1e-15)
chance <- function(m, test) predict(m, test, type = "prob", at = 0:max(d$count))[cbind(seq_len(nrow(test)), test$count + 1)]

stratified <- coxph(Surv(time, event) ~ x + z + strata(site), d)
weighted <- pscl::zeroinfl(count ~ x | z, d, weights = w, reltol = 1e-15)
answers <- list(
  fits = list(
    "Surv(time, event) ~ x + z + kind" = cox(Surv(time, event) ~ x + z + kind),
    "Surv(time, event) ~ x * z + strata(site) + strata(kind)" = cox(Surv(time, event) ~ x * z + strata(site, kind)),
    "Surv(time, event) ~ x + offset(z / 4)" = cox(Surv(time, event) ~ x + offset(z / 4))[1:5],
    "Surv(time, event) ~ x + z with frequency = copies" = cox(Surv(time, event) ~ x + z, copied),
    "Surv(time, event) ~ x + z with weights = w" = figures(coxph(Surv(time, event) ~ x + z, d, w, robust = TRUE))[1:2],
    "grade ~ x + kind as ordinal" = ordinal("logit"),
    "grade ~ x + kind as ordinal(probit)" = ordinal("probit"),
    "grade ~ x + kind as ordinal(cloglog)" = ordinal("cloglog"),
    "grade ~ x + offset(z / 4) as ordinal" = ordinal("logit", factor(grade) ~ x + offset(z / 4)),
    "y ~ x + z as quantile(0.8) with se = classical" = quantile(quantreg::rq(y ~ x + z, 0.8, d)),
    "y ~ x * z as quantile(0.3) with weights = w, se = classical" = quantile(quantreg::rq(y ~ x * z, 0.3, d, weights = w)),
    "count ~ x + kind + zero(z) as zip with se = classical" = figures(inflated(count ~ x + kind | z, "poisson")),
    "count ~ x + zero(z) as zinb" = figures(m <- inflated(count ~ x | z, "negbin"), theta = m$theta),
    "count ~ x + offset(log(w)) as zinb" = figures(inflated(count ~ x + offset(log(w)) | 1, "negbin")),
    "count ~ x + zero(z) as zip with weights = w, se = hc3" =
      list(estimate = unname(coef(weighted)), se = unname(sqrt(diag(sandwich::sandwich(weighted)))))
  ),
  scores = list(
    "Surv(time, event) ~ x + z + strata(site) by cv(folds = fold)" = cv(function(train, test)
      concordance(coxph(Surv(time, event) ~ x + z + strata(site), train), newdata = test)$concordance),
    "grade ~ x + kind as ordinal by cv(folds = fold)" = cv(function(train, test)
      -mean(log(predict(ordinal::clm(grade ~ x + kind, data = transform(train, grade = factor(grade))), test[c("x", "kind")])$fit[cbind(1:40, test$grade)]))),
    "y ~ x + z as quantile(0.8) by cv(folds = fold)" = cv(function(train, test) {
      r <- test$y - predict(quantreg::rq(y ~ x + z, 0.8, train), test)
      mean(r * (0.8 - (r < 0)))
    }),
    "count ~ x as poisson by cv(folds = fold, metric = logloss)" = cv(function(train, test)
      -mean(dpois(test$count, predict(glm(count ~ x, poisson, train), test, "response"), log = TRUE))),
    "count ~ x as negbin by cv(folds = fold, metric = logloss)" = cv(function(train, test) {
      m <- MASS::glm.nb(count ~ x, train, epsilon = 1e-12)
      -mean(dnbinom(test$count, m$theta, mu = predict(m, test, "response"), log = TRUE))
    }),
    "count ~ x + zero(z) as zinb by cv(folds = fold, metric = logloss)" = cv(function(train, test)
      -mean(log(chance(inflated(count ~ x | z, "negbin", train), test))))
  ),
  lasting = summary(survfit(stratified, d[1:5, ]), times = 10)$surv,
  zeros = mean(predict(inflated(count ~ x | z, "poisson"), type = "prob")[, 1]),
  stepwise = attr(terms(step(coxph(Surv(time, event) ~ x + z + kind + w + copies + g + strata(site), d),
                             list(lower = ~ strata(site)), trace = 0)), "term.labels")
)
jsonlite::write_json(answers, "answers.json", auto_unbox = TRUE, digits = 10)
