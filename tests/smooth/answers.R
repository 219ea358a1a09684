# Writes curves.csv and answers.json. Run it from this folder.
library(mgcv)
set.seed(4)
n <- 300
d <- data.frame(x = round(runif(n, 0, 6), 3), z = round(rlnorm(n), 2), v = round(rnorm(n), 3),
                g = sample(c("a", "b", "c"), n, TRUE), w = sample(1:4, n, TRUE), fold = 1:n %% 3)
eta <- with(d, sin(x) + 0.5 * log(z) + 0.3 * v + 0.4 * (g == "b"))
d$y <- round(eta + rnorm(n) / 2, 3)
d$event <- rbinom(n, 1, plogis(1.5 * eta))
d$count <- rnbinom(n, mu = d$w * exp(eta), size = 3)
d$amount <- signif(rgamma(n, 4, 4 / exp(eta / 2)), 4)
d$share <- rbinom(n, d$w, plogis(eta)) / d$w
write.csv(d, "curves.csv", row.names = FALSE, quote = FALSE)

new <- data.frame(x = c(-1, 2, 7), z = c(1, 40, 0.01), v = c(0, 1, -5), g = c("a", "b", "c"), w = 2)
tight <- gam.control(epsilon = 1e-10, newton = list(conv.tol = 1e-9))
answer <- function(formula, family, weighted = FALSE) {
  d$prior <- if (weighted) d$w else 1
  formula <- as.formula(gsub("\\bs\\((\\w)", "s(\\1, bs = 'cr'", formula))
  fit <- function(rows) gam(formula, family(), rows, prior, method = "REML", control = tight)
  m <- fit(d)
  ordinary <- seq_len(m$nsdf)
  held_out <- predict(fit(d[d$fold != 0, ]), d[d$fold == 0, ], type = "response")
  at <- transform(d[rep(1, 2), ], x = range(d$x))
  ends <- predict(m, at, type = "terms", terms = "s(x)", se.fit = TRUE)
  list(edf = I(unname(summary(m)$edf)), estimates = I(unname(coef(m)[ordinary])),
       errors = I(unname(sqrt(diag(vcov(m)))[ordinary])), deviance = deviance(m),
       theta = if (!is.null(m$family$getTheta)) m$family$getTheta(TRUE) else NA,
       new = as.vector(predict(m, new, type = "response")), held_out = as.vector(held_out)[1:5],
       ends = as.vector(ends$fit), end_errors = as.vector(ends$se.fit))
}
log_gamma <- function() Gamma(log)
answers <- list(
  "y ~ s(x) + s(z, k = 6) + s(v) + g" = answer("y ~ s(x) + s(z, k = 6) + s(v) + g", gaussian),
  "y ~ s(x, k = 25) + v with weights = w" = answer("y ~ s(x, k = 25) + v", gaussian, TRUE),
  "y ~ 0 + g + s(x, k = 3)" = answer("y ~ 0 + g + s(x, k = 3)", gaussian),
  "event ~ s(x) + s(z) + v" = answer("event ~ s(x) + s(z) + v", binomial),
  "event ~ s(x) + g as binomial(probit)" = answer("event ~ s(x) + g", function() binomial(probit)),
  "share ~ s(x) + v as binomial with weights = w" = answer("share ~ s(x) + v", binomial, TRUE),
  "count ~ s(x) + s(v) + offset(log(w)) as poisson" =
    answer("count ~ s(x) + s(v) + offset(log(w))", poisson),
  "count ~ s(x) + s(z) + v + offset(log(w)) as negbin" =
    answer("count ~ s(x) + s(z) + v + offset(log(w))", nb),
  "amount ~ s(x) + s(z) + g as gamma" = answer("amount ~ s(x) + s(z) + g", log_gamma),
  "amount ~ s(x) + v as gamma with weights = w" = answer("amount ~ s(x) + v", log_gamma, TRUE))
writeLines(jsonlite::toJSON(list(new = new, models = answers), digits = I(7), auto_unbox = TRUE,
                            na = "null"), "answers.json")
