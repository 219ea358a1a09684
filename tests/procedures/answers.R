# Simulates sample.csv and writes R's answers for it to answers.json. Run from this folder.
suppressMessages({library(glmnet); library(leaps); library(MASS); library(splines)})
set.seed(11)
n <- 120
X <- matrix(rnorm(n * 8), n, dimnames = list(NULL, paste0("x", 1:8))) + 0.8 * rnorm(n)
X[, 8] <- X[, 1] + X[, 2] + rnorm(n, sd = 0.7)  # A decoy, which leads a greedy search astray.
d <- data.frame(round(X, 2), g = sample(letters[1:4], n, TRUE), w = round(runif(n, 0.5, 3), 1),
                days = sample(1:5, n, TRUE), fold = rep(1:4, length.out = n))
eta <- with(d, 0.6 * x1 + 0.6 * x2 - 0.5 * x3 + 0.2 * x4 + 0.7 * (g == "c") + 0.25 * x1 * x3)
d$y <- round(10 + 3 * eta + rnorm(n, sd = 2), 2)
d$won <- rbinom(n, 1, plogis(eta))
d$visits <- rnbinom(n, 4, mu = d$days * exp(eta / 3))
d$cost <- round(rgamma(n, 4, 4 / exp(2 + eta / 3)), 2)
d$kind <- c("low", "mid", "top")[1 + findInterval(eta + rlogis(n), c(-0.5, 1.2))]
write.csv(d, "sample.csv", row.names = FALSE, quote = FALSE)

cases <- list()
case <- function(spec, ...) cases[[spec]] <<- lapply(list(...), function(value) I(unname(value)))
xs <- paste(colnames(X), collapse = " + ")
tight <- list(epsilon = 1e-13, maxit = 100)

# A search is checked by its terms and by the fitted values of the first rows.
searched <- function(spec, model, outside = NULL) {
  picked <- setdiff(labels(terms(model)), outside)
  case(spec, selected = picked, fitted = head(as.matrix(fitted(model))[, 1], 5))
}
scope <- function(terms) as.formula(paste("~", terms))
wide <- paste(xs, "+ g + x1:x3 + x4:g + x5:x6")
ours <- "x1..x8 + g + x1:x3 + x4:g + x5:x6"
for (by in c("aic", "bic")) {
  k <- if (by == "aic") 2 else log(n)
  full <- lm(paste("y ~", wide), d)
  spec <- function(how) sprintf("fit y ~ %s(%s, by = %s)", how, ours, by)
  searched(spec("forward"), step(lm(y ~ 1, d), scope(wide), direction = "forward", k = k, trace = 0))
  searched(spec("backward"), step(full, direction = "backward", k = k, trace = 0))
  searched(spec("stepwise"), step(full, direction = "both", k = k, trace = 0))
}
searched("fit y ~ x7 + forward(x1..x8 + g) with weights = w",
         step(lm(y ~ x7, d, weights = w), scope(paste(xs, "+ g")), direction = "forward", trace = 0), "x7")
searched("fit y ~ backward(ns(x1, 3) + poly(x2, 2) + x3..x8 + I(x2 + x3))",
         step(lm(y ~ ns(x1, 3) + poly(x2, 2) + x3 + x4 + x5 + x6 + x7 + x8 + I(x2 + x3), d), trace = 0))
models <- list(
  "won ~ stepwise(%s)" = glm(paste("won ~", wide), binomial, d, control = tight),
  "won ~ stepwise(%s) as binomial(probit)" = glm(paste("won ~", wide), binomial("probit"), d, control = tight),
  "visits ~ offset(log(days)) + stepwise(%s) as poisson" =
    glm(paste("visits ~ offset(log(days)) +", wide), poisson, d, control = tight),
  "visits ~ stepwise(%s) as negbin" = glm.nb(as.formula(paste("visits ~", wide)), d, control = glm.control(1e-11, 100)),
  "cost ~ stepwise(%s) as gamma" = glm(paste("cost ~", wide), Gamma("log"), d, control = tight))
for (spec in names(models)) searched(paste("fit", sprintf(spec, ours)), step(models[[spec]], direction = "both", trace = 0))
classes <- nnet::multinom(as.formula(paste("kind ~", xs, "+ g")), d, reltol = 1e-15, maxit = 2000, trace = FALSE)
invisible(capture.output(classes <- step(classes, direction = "backward", trace = 0)))
searched("fit kind ~ backward(x1..x8 + g)", classes)

held_out <- function(learn) mean(unlist(lapply(1:4, function(k) {
  test <- d[d$fold == k, ]
  (test$y - learn(d[d$fold != k, ], test))^2
})))
methods <- c(best_subset = "exhaustive", forward = "forward", backward = "backward")
for (how in names(methods)) case(
  sprintf("compare y ~ %s(x1..x8, 1..7) by cv(folds = fold)", how),
  scores = sapply(1:7, function(k) held_out(function(train, test) {
    b <- coef(regsubsets(train[colnames(X)], train$y, method = methods[[how]]), k)
    b[1] + as.matrix(test[names(b)[-1]]) %*% b[-1]
  })))
case("compare y ~ lasso(top(x1..x8, 4), [0.05, 0.5]) by cv(folds = fold)",
     scores = sapply(c(0.05, 0.5), function(penalty) held_out(function(train, test) {
       top <- colnames(X)[order(-abs(cor(train[colnames(X)], train$y)))[1:4]]
       predict(glmnet(as.matrix(train[top]), train$y, lambda = penalty, thresh = 1e-18), as.matrix(test[top]))
     })))

# x1 is outside. glmnet rescales its penalty factors to a mean of 1, and is given a family object
# so that it leaves a Gaussian response unscaled.
M <- model.matrix(scope(paste(xs, "+ g")), d)[, -1]
factors <- c(0, rep(1, ncol(M) - 1))
mixes <- c("ridge(%s, 0.05)" = 0, "enet(%s, 0.05, mix = 0.3)" = 0.3, "lasso(%s, 0.05)" = 1)
glmnet.control(epsnr = 1e-14, mxitnr = 200)
for (call in names(mixes)) for (response in c("y", "won", "visits")) {
  family <- c(y = "gaussian", won = "binomial", visits = "poisson")[[response]]
  counts <- response == "visits"
  fit <- suppressWarnings(glmnet(M, d[[response]], get(family)(), weights = round(d$w + 0.5), offset = if (counts) log(d$days),
                alpha = mixes[[call]], lambda = 0.05 * mean(factors), penalty.factor = factors, thresh = 1e-20))
  case(sprintf("let v = round(w + 0.5); fit %s ~ x1 + %s%s as %s with weights = v", response,
               sprintf(call, "x2..x8 + g"), if (counts) " + offset(log(days))" else "", family),
       coefficients = as.numeric(coef(fit)))
}
writeLines(paste0("{\n", paste0(" \"", names(cases), "\":\n  ", sapply(cases, jsonlite::toJSON, digits = I(11)), collapse = ",\n"), "\n}"), "answers.json")
