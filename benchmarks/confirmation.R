# lavaan on one job. confirmation.py calls it: Rscript confirmation.R DATA.csv ESTIMATOR [GROUP]
# Items are called scale_item. It prints the seconds and the last model's chi-square.
suppressMessages(library(lavaan))
arguments <- commandArgs(TRUE)
x <- read.csv(arguments[1])
items <- grep("_", names(x), value = TRUE)
scales <- split(items, sub("_.*", "", items))
model <- paste(names(scales), "=~", sapply(scales, paste, collapse = " + "), collapse = "\n")
ordinal <- arguments[2] == "wlsmv"
missing <- if (!anyNA(x)) "listwise" else if (ordinal) "pairwise" else "ml"

fit_model <- function(syntax = model, ...) {
  cfa(syntax, x, estimator = toupper(arguments[2]), ordered = if (ordinal) items, missing = missing, ...)
}
compute_fit_indices <- function(fit) fitMeasures(fit, fm.args = list(robust = FALSE))

run_job <- function() {
  last_fit <- fit_model(std.lv = TRUE)
  compute_fit_indices(last_fit); standardizedSolution(last_fit); modindices(last_fit)
  if (!is.na(arguments[3])) {
    constraints <- if (ordinal) c("thresholds", "loadings", "intercepts") else c("loadings", "intercepts", "residuals")
    fits <- lapply(0:3, function(level) {
      equal <- if (level == 0) "" else constraints[seq_len(level)]
      if (!ordinal) return(fit_model(std.lv = TRUE, group = arguments[3], group.equal = equal))
      syntax <- semTools::measEq.syntax(model, data = x, ordered = items, group = arguments[3], group.equal = equal,
        parameterization = "delta", ID.fac = "std.lv", ID.cat = "Wu.Estabrook.2016")
      fit_model(as.character(syntax), group = arguments[3])
    })
    lapply(fits, compute_fit_indices)
    for (level in 1:3) lavTestLRT(fits[[level]], fits[[level + 1]])
    last_fit <- fits[[4]]
  }
  tail(lavInspect(last_fit, "test"), 1)[[1]]$stat
}
time_job <- function() system.time(chi_square <<- suppressWarnings(run_job()))[["elapsed"]]
seconds <- time_job()
if (seconds < 5) seconds <- median(replicate(3, time_job()))
cat(seconds, chi_square)
