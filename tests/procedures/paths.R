# Writes paths.json: glmnet's fits with more columns than rows, and with one huge count.
suppressMessages({library(glmnet); library(splines)})
glmnet.control(epsnr = 1e-14, mxitnr = 200)
x <- outer(1:40, 1:150, function(i, j) sin(i * j + j^2) + sin(i^2))
signal <- x[, 1] - x[, 2] + sin(7 * (1:40)^2) / 2
responses <- list(gaussian = signal, binomial = 1 * (signal > 0), poisson = floor(exp(signal)))
answers <- list()
for (family in names(responses)) for (mix in c(0.5, 1)) {
  fit <- glmnet(x, responses[[family]], get(family)(), alpha = mix, lambda = c(0.2, 0.1, 0.05, 0.02), thresh = 1e-22)
  beta <- coef(fit)[, 4]
  answers[[sprintf("%s %g", family, mix)]] <- as.list(setNames(beta, c("Intercept", paste0("x", 1:150)))[beta != 0])
}
d <- read.csv("huge_count.csv")
x <- cbind(bs(d$x1, 4), d$x3)
fit <- glmnet(x, d$c, "poisson", alpha = 0, lambda = 10^seq(7, 2, by = -0.25), thresh = 1e-22, maxit = 1e8)
answers[["huge count"]] <- as.numeric(predict(fit, x, type = "response")[, 21])
writeLines(paste0("{\n", paste0(" \"", names(answers), "\": ", sapply(answers, jsonlite::toJSON, digits = I(9), auto_unbox = TRUE), collapse = ",\n"), "\n}"), "paths.json")
