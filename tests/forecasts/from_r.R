# Writes from_r.json: simulated series, and R's fits, forecasts and tests. Run it in this folder.
suppressMessages({library(forecast); library(jsonlite)})
set.seed(1)
n <- 96
x <- round(rnorm(n + 12), 3)
level <- 50 + cumsum(0.3 + arima.sim(list(ma = -0.4), n))
y <- round(c(level * (1 + 0.15 * sin(2 * pi * (1:n) / 12)) + 2 * x[1:n]), 3)
z <- round(c(10 + arima.sim(list(ar = c(0.5, 0.2), ma = 0.4), n) + x[1:n]), 3)
gaps <- c(5, 30, 31, 90)
monthly <- function(values) ts(values, frequency = 12)

of_arima <- function(values, order, seasonal = c(0, 0, 0), with_x = FALSE) {
  fit <- arima(monthly(values), order, seasonal, xreg = if (with_x) x[1:n],
               optim.control = list(reltol = 1e-13))
  ahead <- if (with_x) predict(fit, 12, newxreg = x[n + 1:12]) else predict(fit, 12)
  list(estimate = I(unname(coef(fit))), se = I(unname(sqrt(diag(fit$var.coef)))),
       log_likelihood = fit$loglik, forecast = c(ahead$pred), upper = c(ahead$pred + qnorm(0.975) * ahead$se))
}
of_forecast <- function(made) list(forecast = c(made$mean), upper = c(made$upper))

smoothed <- ets(monthly(y))
errors <- function(lag) z[57:n] - z[57:n - lag]
write_json(auto_unbox = TRUE, digits = 10, path = "from_r.json", list(
  x = x, y = y, z = z, gaps = gaps - 1,
  arima = list(
    "z ~ arima(2, 0, 0)" = of_arima(z, c(2, 0, 0)),
    "z ~ arima(1, 0, 1) + x" = of_arima(z, c(1, 0, 1), with_x = TRUE),
    "y ~ arima(0, 1, 1) + seasonal(1, 1, 0) + x" = of_arima(y, c(0, 1, 1), c(1, 1, 0), TRUE),
    "z_gappy ~ arima(1, 0, 1)" = of_arima(replace(z, gaps, NA), c(1, 0, 1)),
    "y_gappy ~ arima(1, 1, 0) + seasonal(1, 1, 0)" = of_arima(replace(y, gaps, NA), c(1, 1, 0), c(1, 1, 0))
  ),
  baselines = list(
    "naive()" = of_forecast(naive(monthly(y), 14, level = 95)),
    "snaive()" = of_forecast(snaive(monthly(y), 14, level = 95)),
    "drift()" = of_forecast(rwf(monthly(y), 14, drift = TRUE, level = 95))
  ),
  ets = c(of_forecast(forecast(smoothed, 12, level = 95)),
          log_likelihood = smoothed$loglik + n / 2 * (log(n) - 1 - log(2 * pi))),
  diebold_mariano = lapply(c(1, 3), function(h) {
    test <- dm.test(errors(h), if (h == 1) errors(1) - x[57:n] else z[57:n] - x[57:n] - 10, h = h, power = 1)
    list(horizon = h, statistic = abs(unname(test$statistic)), p = unname(test$p.value))
  })
))
