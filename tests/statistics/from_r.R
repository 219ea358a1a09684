# Writes from_r.json, R's answers for the tests beside it. From this folder: Rscript from_r.R
suppressMessages({library(splines); library(MASS); library(sandwich)})
d <- read.csv("../../examples/autos.csv", na.strings = "?")
d <- d[complete.cases(d[c("price", "horsepower")]), ]
d$rear <- d$drive.wheels == "rwd"
d$risk <- d$symboling + 2
d$w <- 1 + seq_len(nrow(d)) %% 3
d$share <- (seq_len(nrow(d)) %% (d$w + 1)) / d$w
new <- transform(d[c(1, 50, 120), ], horsepower = c(40, 100, 300))
tight <- list(epsilon = 1e-14, maxit = 200)

models <- list(
  "price ~ poly(horsepower, 3) + body_style" = lm(price ~ poly(horsepower, 3) + body.style, d),
  "price ~ poly(horsepower, 2, raw = true) * aspiration" = lm(price ~ poly(horsepower, 2, raw = TRUE) * aspiration, d),
  "price ~ 0 + poly(horsepower, 2, raw = true)" = lm(price ~ 0 + poly(horsepower, 2, raw = TRUE), d),
  "price ~ ns(horsepower, 4)" = lm(price ~ ns(horsepower, 4), d),
  "price ~ ns(horsepower, 1)" = lm(price ~ ns(horsepower, 1), d),
  "price ~ bs(horsepower, 5)" = lm(price ~ bs(horsepower, 5), d),
  "price ~ ns(horsepower, 3):aspiration" = lm(price ~ ns(horsepower, 3):aspiration, d),
  "price ~ 0 + drive_wheels + scale(horsepower)" = lm(price ~ 0 + drive.wheels + scale(horsepower), d),
  "price ~ drive_wheels / horsepower" = lm(price ~ drive.wheels / horsepower, d),
  "price ~ horsepower + offset(width) with weights = w" = lm(price ~ horsepower + offset(width), d, weights = w),
  "rear ~ horsepower + height" = glm(rear ~ horsepower + height, binomial, d, control = tight),
  "rear ~ horsepower as binomial(probit)" = glm(rear ~ horsepower, binomial("probit"), d, control = tight),
  "rear ~ horsepower as binomial(cloglog)" = glm(rear ~ horsepower, binomial("cloglog"), d, control = tight),
  "rear ~ horsepower as binomial(cauchit)" = glm(rear ~ horsepower, binomial("cauchit"), d, control = tight),
  "rear ~ horsepower with weights = w" = glm(rear ~ horsepower, binomial, d, weights = w, control = tight),
  "share ~ horsepower as binomial with weights = w" = glm(share ~ horsepower, binomial, d, weights = w, control = tight),
  "risk ~ horsepower + offset(log(length)) as poisson" = glm(risk ~ horsepower + offset(log(length)), poisson, d, control = tight),
  "risk ~ horsepower as poisson with weights = w" = glm(risk ~ horsepower, poisson, d, weights = w, control = tight),
  "price ~ horsepower + aspiration as gamma" = glm(price ~ horsepower + aspiration, Gamma("log"), d, control = tight),
  "price ~ log(horsepower) as gamma(inverse) with weights = w" = glm(price ~ log(horsepower), Gamma, d, weights = w, control = tight),
  "city_mpg^2 ~ horsepower as negbin" = glm.nb(city.mpg^2 ~ horsepower, d, control = glm.control(1e-13, 200)),
  "price ~ horsepower + offset(log(width)) as negbin with weights = w" = glm.nb(price ~ horsepower + offset(log(width)), d, weights = w, control = glm.control(1e-13, 200))
)
described <- lapply(models, function(m) {
  table <- unname(summary(m)$coefficients)
  counts_dispersion <- family(m)$family %in% c("gaussian", "Gamma")
  list(estimate = I(table[, 1]), se = I(table[, 2]), p = I(table[, 4]), aic = AIC(m) - 2 * counts_dispersion,
       hc1 = I(unname(sqrt(diag(vcovHC(m, "HC1"))))), hc3 = I(unname(sqrt(diag(vcovHC(m, "HC3"))))),
       new = I(unname(suppressWarnings(predict(m, new, type = "response")))))
})

classes <- nnet::multinom(drive.wheels ~ I(horsepower / 100) + I(height / 50 - 1), d, weights = w, reltol = 1e-16, maxit = 5000, trace = FALSE, Hess = TRUE)
jsonlite::write_json(list(
  models = described,
  multinomial = list(estimate = c(t(coef(classes))), se = c(t(summary(classes)$standard.errors)), aic = AIC(classes),
                     new = unname(predict(classes, new, "probs")))
), "from_r.json", auto_unbox = TRUE, digits = 12)
