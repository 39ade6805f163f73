# One peer on one job. peers.py calls it: Rscript peers.R PEER JOB DATA.csv FACTORS [once]
# It prints the median seconds and the results as JSON. With `once`, the caller times the whole process.
arguments <- commandArgs(TRUE)
x <- read.csv(arguments[3])
k <- as.integer(arguments[4])
as_plain_matrix <- function(m) unname(matrix(as.numeric(m), nrow(m)))
set.seed(1)

fit_with_efatools <- function(source, k, ...) {
  EFAtools::efa_fit(source, k, estimator = "ULS", rotation = "oblimin", rotate_control = EFAtools::rotate_control(normalize = FALSE), ...)
}

jobs <- list(
  EFAtools = list(
    analysis = function() {
      kmo <- EFAtools::efa_kmo(x)$KMO
      EFAtools::efa_bartlett(x)
      factor_count <- EFAtools::efa_parallel(x, n_datasets = 1000, eigen_type = "PCA", decision_rule = "percentile")$n_factors[[1]]
      fit <- fit_with_efatools(x, factor_count)
      EFAtools::efa_scores(x, fit)
      list(kmo = kmo, loadings = as_plain_matrix(fit$rot_loadings))
    },
    bootstrap = function() {
      fit <- fit_with_efatools(x, k, se = "np-boot", b_boot = 1000)
      list(loadings = as_plain_matrix(fit$rot_loadings), width = median(fit$CI$rot_loadings$upper - fit$CI$rot_loadings$lower))
    },
    polychoric = function() list(matrix = as_plain_matrix(EFAtools:::.polychoric(as.matrix(x))$R)),
    fit = function() list(loadings = as_plain_matrix(fit_with_efatools(R, k, N = nrow(x))$rot_loadings))),
  psych = list(
    analysis = function() {
      kmo <- psych::KMO(x)$MSA
      psych::cortest.bartlett(cor(x), nrow(x))
      factor_count <- psych::fa.parallel(cor(x), n.obs = nrow(x), fa = "pc", n.iter = 1000, quant = 0.95, plot = FALSE)$ncomp
      list(kmo = kmo, loadings = as_plain_matrix(psych::fa(x, factor_count)$loadings))
    },
    polychoric = function() list(matrix = as_plain_matrix(psych::polychoric(x, correct = 0, progress = FALSE)$rho)),
    fit = function() list(loadings = as_plain_matrix(psych::fa(R, k, n.obs = nrow(x))$loadings))),
  lavaan = list(
    polychoric = function() list(matrix = as_plain_matrix(lavaan::lavCor(x, ordered = names(x))))))

job <- jobs[[arguments[1]]][[arguments[2]]]
if (arguments[2] == "fit") R <- cor(x)
time_job <- function() {
  start_time <- Sys.time()
  capture.output(results <<- suppressWarnings(suppressMessages(job())))
  as.numeric(Sys.time() - start_time, units = "secs")
}

invisible(suppressMessages(loadNamespace(arguments[1])))
seconds <- time_job()
# The first run is a warm-up, unless it is so long that warming up does not matter.
if (is.na(arguments[5]) && seconds < 10) seconds <- median(replicate(max(3, min(25, 2 %/% seconds)), time_job()))
cat(jsonlite::toJSON(c(list(seconds = seconds), results), digits = 8, auto_unbox = TRUE))
