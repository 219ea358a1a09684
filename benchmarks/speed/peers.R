# The R peers, and their stopwatch. Usage: Rscript peers.R FOLDER CORES CLOCK PATIENCE PACKAGE...
# FOLDER holds the table and the job's code. Prints the least time, and then the answer.

arguments <- commandArgs(trailingOnly = TRUE)
in_folder <- function(name) file.path(arguments[1], name)
for (package in arguments[-(1:4)]) {
  if (!suppressMessages(require(package, character.only = TRUE))) quit(status = 3)
}
header <- readLines(in_folder("names"))
cells <- readBin(in_folder("cells"), "double", file.size(in_folder("cells")) / 8)
cells <- matrix(cells, ncol = length(header), dimnames = list(NULL, header))
d <- as.data.frame(cells)
x <- cells[, grepl("^x[0-9]", header), drop = FALSE]
design <- cbind(1, x)
n <- nrow(d)

spread <- function(items, f) parallel::mclapply(items, f, mc.cores = cores)

# `learn(train)` gives a function that sums the losses of the rows to test.
cv <- function(learn, fold = d$fold, whole = TRUE) {
  losses <- spread(c(unique(fold), if (whole) -1), function(held) {
    loss <- learn(fold != held)
    if (held < 0) 0 else loss(fold == held)
  })
  Reduce(`+`, losses) / n
}

default_loss <- function(family, y, mean) {
  if (family == "binomial") -sum(log(ifelse(y == 1, mean, 1 - mean))) else sum((y - mean)^2)
}

cv_glm <- function(y, family, fold = d$fold) {
  start <- glm.fit(design, y, family = family)$coefficients
  cv(function(train) {
    beta <- glm.fit(design[train, ], y[train], family = family, start = start)$coefficients
    function(test) default_loss(family$family, y[test], family$linkinv(design[test, ] %*% beta))
  }, fold, whole = FALSE)
}

cv_splines <- function(x, y) {
  cv(function(train) {
    bases <- lapply(3:6, function(df) ns(x[train], df))
    betas <- lapply(bases, function(basis) .lm.fit(cbind(1, basis), y[train])$coefficients)
    function(test) {
      mapply(function(b, beta) sum((y[test] - cbind(1, predict(b, x[test])) %*% beta)^2), bases, betas)
    }
  })
}

# One QR decomposition serves every degree, since the polynomials are nested.
polynomials <- function() {
  basis <- cbind(1, poly(d$x, 10))
  learn <- function(train) {
    fit <- .lm.fit(basis[train, ], d$y[train])
    betas <- sapply(2:11, function(k) c(backsolve(fit$qr, fit$effects, k), numeric(11 - k)))
    function(test) colSums((d$y[test] - basis[test, ] %*% betas)^2)
  }
  deviance <- n * (log(2 * pi * learn(TRUE)(TRUE) / n) + 1)
  rbind(deviance + 2 * 2:11, deviance + log(n) * 2:11, cv(learn, whole = FALSE))
}

cv_leaps <- function(method, most) {
  cv(function(train) {
    search <- regsubsets(x[train, ], d$y[train], nvmax = most, method = method)
    betas <- coef(search, seq_len(most))
    function(test) {
      new <- cbind("(Intercept)" = 1, x[test, ])
      sapply(betas, function(beta) sum((d$y[test] - new[, names(beta)] %*% beta)^2))
    }
  })
}

cv_glmnet <- function(y, family, mix) {
  glmnet.control(fdev = 0, devmax = 1) # All 100 penalties, as in the other tools.
  cv(function(train) {
    fit <- cv.glmnet(x[train, ], y[train], family = family, alpha = mix, nfolds = 10)
    function(test) {
      default_loss(family, y[test], predict(fit, x[test, ], s = "lambda.min", type = "response"))
    }
  })
}

stepped <- function(response, direction, family, rows) {
  seen <- d[rows, c(response, colnames(x))]
  full <- reformulate(colnames(x), response)
  first <- if (direction == "forward") reformulate("1", response) else full
  fit <- if (family == "gaussian") lm(first, seen) else glm(first, family, seen)
  step(fit, full, direction = direction, trace = 0)
}

cv_step <- function(response, direction, family) {
  cv(function(train) {
    fit <- stepped(response, direction, family, train)
    function(test) {
      default_loss(family, d[test, response], predict(fit, d[test, ], type = "response"))
    }
  })
}

terms_selected <- function() {
  mean(unlist(spread(1:200, function(rep) {
    length(coef(stepped("y", "both", "gaussian", sample.int(n, replace = TRUE)))) - 1
  })))
}

# Standard errors of `statistic(rows)`.
boot_se <- function(statistic, ...) {
  draws <- boot(seq_len(n), function(all, rows) statistic(rows), 2000, ...,
    parallel = "multicore", ncpus = cores
  )
  apply(draws$t, 2, sd)
}

# Standard errors of `draw()`.
draws_se <- function(draw) apply(do.call(rbind, spread(1:2000, function(rep) draw())), 2, sd)

now <- function() if (arguments[3] == "cpu") sum(proc.time()[1:2]) else as.numeric(Sys.time())
job <- parse(in_folder("job.R"))
times <- c()
for (cores in rep(c(rep(as.integer(arguments[2]), 2), 1), 2)) {
  set.seed(1, kind = if (cores > 1) "L'Ecuyer-CMRG" else "default")
  started <- now()
  answer <- eval(job)
  times <- c(times, now() - started)
  if (sum(times) > as.numeric(arguments[4]) && (length(times) > 1 || sum(times) > 6)) break
}
cat(format(c(min(times), answer), digits = 17))
