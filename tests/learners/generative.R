# Writes generative.json: held-out probabilities and predictions by R, on examples/autos.csv.
# Run from the repository's top: Rscript tests/learners/generative.R
library(MASS)
d <- read.csv("examples/autos.csv", na.strings = "?")
d <- d[!is.na(d$price) & !is.na(d$horsepower), ]
names(d) <- gsub(".", "_", names(d), fixed = TRUE)
d$fold <- seq_len(nrow(d)) %% 3
held_out <- function(loss) sum(sapply(0:2, function(k) sum(loss(d[d$fold != k, ], d[d$fold == k, ])))) / nrow(d)
brier <- function(method, f) held_out(function(train, test) {
  p <- predict(method(f, train), test)$posterior
  (p - outer(test$drive_wheels, colnames(p), "=="))^2
})
pcr <- held_out(function(train, test) {
  x <- function(rows) model.matrix(~ width + height + horsepower + aspiration, rows)[, -1]
  pc <- prcomp(x(train), scale. = TRUE)
  b <- .lm.fit(cbind(1, pc$x[, 1:2]), train$price)$coefficients
  (test$price - cbind(1, predict(pc, x(test))[, 1:2]) %*% b)^2
})
# PLS with k components is least squares within the Krylov space of X'X and X'y (Helland, 1988).
pls <- held_out(function(train, test) {
  x <- scale(train[c("width", "height", "horsepower")])
  new <- scale(test[colnames(x)], attr(x, "scaled:center"), attr(x, "scaled:scale"))
  first <- crossprod(x, train$price)
  space <- qr.Q(qr(cbind(first, crossprod(x) %*% first)))
  (test$price - cbind(1, new %*% space) %*% .lm.fit(cbind(1, x %*% space), train$price)$coefficients)^2
})
jsonlite::write_json(list(
  "drive_wheels ~ lda(width + horsepower + aspiration)" = brier(lda, drive_wheels ~ width + horsepower + aspiration),
  "drive_wheels ~ qda(width + horsepower)" = brier(qda, drive_wheels ~ width + horsepower),
  "price ~ pcr(width + height + horsepower + aspiration, 2)" = pcr,
  "price ~ pls(width + height + horsepower, 2)" = pls
), "tests/learners/generative.json", digits = NA, auto_unbox = TRUE, pretty = TRUE)
