# Writes confirmatory.json from lavaan and semTools (conda-forge: r-lavaan, r-semtools, r-jsonlite).
# From the project's root, in two minutes: Rscript tests/reference/confirmatory.R
# Each case stores its specification, from which tests/numerics/sem/conftest.py makes the same data.
suppressMessages({library(lavaan); library(semTools)})

# Park and Miller's generator, which Python repeats exactly.
generate_uniform <- function(rows, columns, seed) {
  draws <- numeric(rows * columns)
  for (i in seq_along(draws)) draws[i] <- seed <- (48271 * seed) %% 2147483647
  matrix(draws / 2147483647, rows, byrow = TRUE)
}
bfi <- read.csv("examples/personality/bfi.csv")
reversed <- c("A1", "C4", "C5", "E1", "E2", "O2", "O5")
bfi[reversed] <- 7 - bfi[reversed]
bfi$gender <- bfi$gender - 1
bfi$band <- findInterval(bfi$age, c(22, 33))
# A general factor and three specific ones, four items each. In the second half, X2 is easier and X7 weaker.
z <- qnorm(generate_uniform(900, 16, 20240101))
simulated <- data.frame(outer(z[, 13], rep(c(0.4, 0.55, 0.7), 4)) + 0.5 * z[, rep(14:16, each = 4)] + 0.65 * z[, 1:12])
simulated$half <- rep(0:1, 450)
simulated$age <- 1 + 1:900 %% 4
simulated$X2 <- simulated$X2 + 0.6 * simulated$half
simulated$X7 <- simulated$X7 - 0.4 * simulated$half * (z[, 13] + z[, 15])
sources <- list(bfi = bfi, simulated = simulated, ability = read.csv("tests/data/ability.csv"))

make_data <- function(case) {
  items <- unique(unlist(case$scales))
  data <- sources[[case$source]]
  if (isTRUE(case$complete)) data <- data[complete.cases(data[items]), ]
  data <- head(data, case$rows)
  for (i in seq_along(items)[length(case$thresholds) > 0])
    data[[items[i]]] <- findInterval(data[[items[i]]], case$thresholds[[1 + (i - 1) %% length(case$thresholds)]])
  if (!is.null(case$missing_share)) data[items][generate_uniform(nrow(data), length(items), 7654321) < case$missing_share] <- NA
  data[rowSums(!is.na(data[items])) > 0, ]
}
make_syntax <- function(case) {
  scales <- case$scales
  if (case$structure == "bifactor") scales$General <- unique(unlist(scales))
  if (case$structure == "second-order") scales$General <- names(scales)
  paste(c(paste(names(scales), "=~", sapply(scales, paste, collapse = " + ")),
          sapply(case$errors, paste, collapse = " ~~ ")), collapse = "\n")
}
make_arguments <- function(case) {
  common <- list(estimator = toupper(case$estimator), orthogonal = case$structure == "bifactor")
  if (case$source == "harman74") {
    matrix <- as.matrix(read.csv("tests/data/harman74.csv", row.names = 1))
    return(c(common, list(sample.cov = matrix, sample.nobs = 145)))
  }
  data <- make_data(case); items <- unique(unlist(case$scales)); ordinal <- case$estimator == "wlsmv"
  if (!is.null(case$group)) data <- data[order(data[[case$group]]), ]
  c(common, list(data = data), if (ordinal) list(ordered = items),
    if (anyNA(data[items])) list(missing = if (ordinal) "pairwise" else "ml"),
    if (!is.null(case$weight)) list(sampling.weights = case$weight),
    if (!is.null(case$group)) list(group = case$group))
}

get_fit_indices <- function(fit) {
  scaled <- length(lavInspect(fit, "options")$test) > 1
  measure_names <- c(chi_square = "chisq", df = "df", p_value = "pvalue", cfi = "cfi", tli = "tli", rmsea = "rmsea",
              rmsea_lower = "rmsea.ci.lower", rmsea_upper = "rmsea.ci.upper")
  measure_names <- c(setNames(paste0(measure_names, if (scaled) ".scaled"), names(measure_names)), srmr = "srmr",
              if (scaled) c(scaling = "chisq.scaling.factor"),
              if (!lavInspect(fit, "categorical")) c(log_likelihood = "logl", aic = "aic", bic = "bic"))
  as.list(setNames(as.numeric(fitMeasures(fit, measure_names, fm.args = list(robust = FALSE))[measure_names]), names(measure_names)))
}
fit_reference_model <- function(case) {
  fit <- do.call(cfa, c(list(make_syntax(case), std.lv = TRUE), make_arguments(case)))
  items <- unique(unlist(case$scales))
  rows <- subset(standardizedSolution(fit), op %in% c("=~", "~~") & se > 0 & !(lhs == rhs & !lhs %in% items))
  modifications <- subset(modindices(fit), rhs %in% items & !(lhs == "General" & case$structure == "second-order"))
  residuals <- resid(fit, type = "cor.bollen")$cov[items, items]
  list(case = case, fit = get_fit_indices(fit),
       solution = list(name = paste(rows$lhs, rows$op, rows$rhs), estimate = round(rows$est.std, 5), se = round(rows$se, 5)),
       residuals = round(residuals[upper.tri(residuals)], 5),
       modifications = with(head(modifications[order(-modifications$mi), ], 25),
                      list(name = paste(lhs, op, rhs), index = round(mi, 3), change = round(sepc.all, 4))))
}

# Each of two groups keeps its own second-order loadings, and the means compared are the first-order factors'.
make_second_order_syntax <- function(case, means) {
  f <- names(case$scales)
  paste(c(make_syntax(modifyList(case, list(structure = "correlated"))), "General ~~ c(1, 1) * General",
          "General ~ c(0, 0) * 1", sprintf("General =~ c(a%s, b%s) * %s", f, f, f),
          if (means) gsub("@", "%1$s", "@ ~ c(0, NA) * 1 + c(z@, m@) * 1\nd@ := m@ / sqrt(1 + a@^2)") |> sprintf(f)), collapse = "\n")
}
# `levels` names what each level holds equal, and `partial` what the sequence is expected to free.
fit_invariance_models <- function(case, levels, partial = list()) {
  fit_level <- function(equal, free) {
    syntax <- make_syntax(case)
    if (case$structure == "second-order") {
      syntax <- make_second_order_syntax(case, "intercepts" %in% equal)
      free <- c(free, paste0("General=~", names(case$scales)))
    }
    arguments <- c(list(syntax, group.equal = equal, group.partial = c("", free)), make_arguments(case))
    if (case$estimator != "wlsmv") return(do.call(cfa, c(arguments, std.lv = TRUE)))
    do.call(measEq.syntax, c(arguments, parameterization = "delta", ID.fac = "std.lv",
                             ID.cat = "Wu.Estabrook.2016", return.fit = TRUE))
  }
  fits <- lapply(seq_along(levels), function(i) fit_level(levels[[i]], unlist(partial[names(levels)[1:i]])))
  names(fits) <- names(levels)
  steps <- lapply(seq_along(fits)[-1], function(i) lavTestLRT(fits[[i - 1]], fits[[i]])[2, ])
  # The first group's factors have unit variance, so the means are in its standard deviations.
  means <- subset(parameterEstimates(fits$scalar), op == "~1" & group > 1 & !lhs %in% unlist(case$scales))
  if (case$structure == "second-order") means <- subset(parameterEstimates(fits$scalar), op == ":=")
  list(case = case, fit = lapply(fits, get_fit_indices), partial = partial,
       differences = I(sapply(steps, `[[`, "Chisq diff")), means = means$est, mean_standard_errors = means$se)
}

case <- function(estimator, scales, source = "bfi", rows = 700, structure = "correlated", ...)
  list(estimator = estimator, scales = scales, source = source, rows = rows, structure = structure, ...)
three <- list(Agree = paste0("A", c(3, 2, 4, 5)), Care = paste0("C", 1:4), Extra = paste0("E", c(4, 1, 2, 3)))
crossed <- modifyList(three, list(Extra = c(three$Extra, "A5")))
pairs <- list(c("C1", "C2"), c("E3", "A3"))
simulated_scales <- split(paste0("X", 1:12), rep(c("F", "G", "H"), each = 4))
ability <- split(names(sources$ability), sub("\\..*", "", names(sources$ability)))[c("letter", "reason", "rotate")]
tests <- names(read.csv("tests/data/harman74.csv", row.names = 1))
five_point_thresholds <- list(c(-1.2, -0.4, 0.4, 1.2))

cases <- list(
  ml_matrix = case("ml", list(Space = tests[1:4], Words = tests[5:9], Speed = tests[10:13]), "harman74"),
  ml_missing = case("ml", crossed, missing_share = 0.1, errors = pairs),
  mlr_much_missing = case("mlr", three, missing_share = 0.3),
  mlr_weights = case("mlr", crossed, complete = TRUE, weight = "age", errors = pairs),
  mlr_weights_missing = case("mlr", three, missing_share = 0.1, weight = "age"),
  mlr_small = case("mlr", three, complete = TRUE, rows = 80),
  mlr_one_factor = case("mlr", list(Neuro = paste0("N", 1:5))),
  wlsmv_binary = case("wlsmv", ability, "ability"),
  wlsmv_three_missing = case("wlsmv", three, thresholds = list(c(3.5, 5.5)), missing_share = 0.2),
  wlsmv_mixed = case("wlsmv", three, thresholds = list(4.5, c(3.5, 5.5), 2:6 - 0.5), complete = TRUE),
  wlsmv_small = case("wlsmv", three, complete = TRUE, rows = 60),
  wlsmv_weights = case("wlsmv", three, complete = TRUE, weight = "age"),
  wlsmv_weights_missing = case("wlsmv", three, missing_share = 0.1, weight = "age"))
for (estimator in c("ml", "mlr", "wlsmv")) {
  missing_share <- if (estimator == "mlr") 0.05
  cases[[paste0(estimator, "_crossed")]] <- case(estimator, crossed, complete = TRUE, errors = pairs)
  cases[[paste0(estimator, "_second_order")]] <- case(estimator, c(three, list(Open = paste0("O", c(3, 1, 5)))),
    structure = "second-order", complete = TRUE, missing_share = missing_share)
  cases[[paste0(estimator, "_bifactor")]] <- case(estimator, simulated_scales, "simulated", structure = "bifactor",
    thresholds = if (estimator == "wlsmv") five_point_thresholds, missing_share = missing_share)
}

normal <- list(configural = "", metric = "loadings", scalar = c("loadings", "intercepts"),
               strict = c("loadings", "intercepts", "residuals"))
ordinal <- list(configural = "", thresholds = "thresholds", metric = c("thresholds", "loadings"),
                scalar = c("thresholds", "loadings", "intercepts"))
biased <- list(metric = "G=~X7", scalar = c("X7~1", "X2~1"))
invariant_scales <- list(F = paste0("X", c(1, 3, 4)), G = paste0("X", c(5, 6, 8)), H = paste0("X", 9:12))
invariance_sequences <- list(
  ml_three_groups = fit_invariance_models(case("ml", crossed, complete = TRUE, errors = pairs, group = "band"), normal,
    list(scalar = "A3~1", strict = c("E4~~E4", "A4~~A4"))),
  mlr_three_groups_missing = fit_invariance_models(case("mlr", three, missing_share = 0.1, group = "band"), normal,
    list(scalar = c("E2~1", "A3~1"), strict = c("A4~~A4", "A3~~A3"))),
  mlr_weights = fit_invariance_models(case("mlr", three, complete = TRUE, weight = "age", group = "band"), normal,
    list(scalar = "E2~1", strict = "E4~~E4")),
  mlr_bifactor = fit_invariance_models(case("mlr", invariant_scales, "simulated", 900, "bifactor", group = "half"), normal),
  mlr_second_order = fit_invariance_models(case("mlr", invariant_scales, "simulated", 900, "second-order", group = "half"), normal),
  mlr_partial = fit_invariance_models(case("mlr", simulated_scales, "simulated", 900, group = "half"), normal, biased),
  wlsmv_partial = fit_invariance_models(case("wlsmv", simulated_scales, "simulated", 900, thresholds = five_point_thresholds, group = "half"), ordinal, biased),
  wlsmv_three_groups_missing = fit_invariance_models(case("wlsmv", three, rows = 1200, thresholds = list(3:5 + 0.5), group = "band"),
    ordinal, list(scalar = "E2~1")),
  wlsmv_weights = fit_invariance_models(case("wlsmv", three, complete = TRUE, thresholds = list(3:5 + 0.5), weight = "age", group = "band"), ordinal),
  wlsmv_three_categories = fit_invariance_models(case("wlsmv", invariant_scales, "simulated", thresholds = list(c(-0.5, 0.5)), group = "half"), ordinal[-2]),
  wlsmv_binary = fit_invariance_models(case("wlsmv", invariant_scales, "simulated", thresholds = list(c(-0.5), 0.6), group = "half"), ordinal[c(1, 4)]))

versions <- sapply(c("lavaan", "semTools"), function(p) as.character(packageVersion(p)), simplify = FALSE)
jsonlite::write_json(list(versions = versions, models = lapply(cases, fit_reference_model), invariance_sequences = invariance_sequences),
                     "tests/reference/confirmatory.json", digits = 6, auto_unbox = TRUE, null = "null")
