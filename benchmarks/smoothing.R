# R's own series, and what the forecast package's ets() makes of them, as JSON for smoothing.py.
suppressMessages({library(forecast); library(jsonlite)})
series <- c("AirPassengers", "co2", "nottem", "USAccDeaths", "ldeaths", "UKDriverDeaths", "UKgas",
            "JohnsonJohnson", "austres", "Nile", "WWWusage", "LakeHuron")
cat(toJSON(auto_unbox = TRUE, digits = NA, lapply(setNames(series, series), function(name) {
  y <- get(name)
  seconds <- system.time(model <- ets(y))[["user.self"]]
  ahead <- forecast(model, 12, level = 95)
  n <- length(y)
  list(y = c(y), period = frequency(y), form = model$method, seconds = seconds,
       # R leaves out the likelihood's constants.
       log_likelihood = model$loglik + n / 2 * (log(n) - 1 - log(2 * pi)),
       estimate = c(ahead$mean), upper = c(ahead$upper))
})))
