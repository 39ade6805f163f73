# Writes r_values.json, the independent values that the tests compare with.
# From the project's root: Rscript tests/reference/generate.R
# Needs psych, GPArotation, lavaan, survey and jsonlite.
suppressMessages({library(psych); library(GPArotation); library(lavaan); library(survey)})
set.seed(2)

to_plain_matrix <- function(x) unname(matrix(as.numeric(x), nrow(x)))
extract_solution <- function(fit) {
  k <- ncol(fit$loadings)
  list(loadings = to_plain_matrix(fit$loadings), phi = if (is.null(fit$Phi)) diag(k) else to_plain_matrix(fit$Phi))
}
rotate_loadings <- function(method, unrotated, ...) extract_solution(method(unrotated, eps = 1e-8, maxit = 50000, randomStarts = 30, ...))
map_names <- function(names, f) sapply(names, f, simplify = FALSE)

people <- read.csv("examples/personality/bfi.csv")
answers <- people[1:25]
complete <- na.omit(answers)
R <- cor(complete)
n <- nrow(complete)
ability <- read.csv("tests/data/ability.csv")

fit_ml <- function(k) factanal(covmat = R, n.obs = n, factors = k, rotation = "none", control = list(opt = list(factr = 10)))
A <- to_plain_matrix(fit_ml(5)$loadings)
ml <- fa(complete, 5, fm = "ml")

fit_lavaan_efa <- function(rotation, ...) {
  fit <- efa(complete, nfactors = 5, rotation = rotation, se = "none", rotation.args = list(rstarts = 100, ...))
  standardised <- lavInspect(fit[[1]], "std")
  extract_solution(list(loadings = standardised$lambda, Phi = standardised$psi))
}

keyed <- answers
against <- c("A1", "C4", "C5", "E1", "E2", "O2", "O5")
keyed[against] <- 7 - keyed[against]
estimate_reliability <- function(letter) {
  items <- keyed[paste0(letter, 1:5)]
  a <- psych::alpha(items, warnings = FALSE)
  l <- fa(items, 1)$loadings[, 1]
  list(alpha = a$total$raw_alpha, item_total = a$item.stats$r.drop, if_deleted = a$alpha.drop$raw_alpha,
       omega = sum(l)^2 / (sum(l)^2 + sum(1 - l^2)),
       interval = unlist(alpha.ci(psych::alpha(items[complete.cases(answers), ])$total$raw_alpha, n, 5)[c("lower.ci", "upper.ci")]))
}

estimate_slopes <- function(scores, outcome, cluster, weight = 1) {
  rows <- data.frame(outcome, cluster, weight, scores = I(scores))
  fit <- svyglm(outcome ~ scores, svydesign(~cluster, weights = ~weight, data = rows))
  list(estimate = unname(coef(fit)[-1]), se = unname(SE(fit)[-1]), p_value = unname(coef(summary(fit))[-1, 4]),
       lower = unname(confint(fit)[-1, 1]), upper = unname(confint(fit)[-1, 2]),
       r_squared = summary(lm(outcome ~ scores, rows, weights = weight))$r.squared)
}
compute_regression_scores <- function(x, fit, w = rep(1, nrow(x))) {
  moments <- cov.wt(x, w, cor = TRUE)
  scale(x, moments$center, sqrt(diag(moments$cov))) %*% solve(moments$cor, fit$loadings %*% fit$phi)
}

# Age on the five factors, with a made-up weight, and the factors' means by gender.
aged <- people[complete.cases(answers), ]
weight <- 1 + aged$A1 %% 3
weighted_fit <- rotate_loadings(oblimin, to_plain_matrix(fa(cov.wt(complete, weight, cor = TRUE)$cor, 5, rotate = "none")$loadings))
weighted_scores <- compute_regression_scores(complete, weighted_fit, weight)
by_gender <- lapply(1:2, function(g) {
  rows <- data.frame(weight, s = I(weighted_scores))[aged$gender == g, ]
  means <- svymean(~s, svydesign(~1, weights = ~weight, data = rows))
  list(mean = unname(coef(means)), upper = unname(confint(means, df = nrow(rows) - 1)[, 2]))
})

# The simulated milk study, in which each person rates some of the brands.
milk <- na.omit(read.csv("examples/positioning/ratings.csv"))
centre_within_respondent <- function(x) x - ave(x, milk$id)
ratings <- sapply(milk[4:15], centre_within_respondent)
milk_fit <- rotate_loadings(Varimax, to_plain_matrix(fa(ratings, 3, rotate = "none")$loadings), normalize = TRUE)
milk_scores <- compute_regression_scores(ratings, milk_fit)
estimate_brand_effects <- function(y) {
  effects <- c(0, coef(lm(y ~ brand + factor(id), milk))[2:8])
  unname(effects - mean(effects))
}

jsonlite::write_json(list(
  versions = c(list(R = as.character(getRversion())),
               map_names(c("psych", "GPArotation", "lavaan", "survey"), function(p) as.character(packageVersion(p)))),
  description = as.list(describe(answers, type = 2)[c("n", "mean", "sd", "skew")]),
  correlation = list(
    pairwise = to_plain_matrix(cor(answers, use = "pairwise")),
    spearman = to_plain_matrix(cor(answers, use = "pairwise", method = "spearman")),
    weighted = to_plain_matrix(cov.wt(complete, weight, cor = TRUE)$cor),
    em = to_plain_matrix(lavCor(answers, missing = "ml")),
    polychoric = to_plain_matrix(lavCor(answers, ordered = names(answers), missing = "pairwise")),
    tetrachoric = to_plain_matrix(lavCor(na.omit(ability), ordered = names(ability)))),
  kmo = KMO(R)$MSA, msa = unname(KMO(R)$MSAi), bartlett = cortest.bartlett(R, n),
  pca = map_names(c("correlation", "covariance"), function(matrix) {
    fit <- prcomp(complete, scale. = matrix == "correlation")
    list(eigenvalues = fit$sdev^2, weights = to_plain_matrix(fit$rotation), scores = to_plain_matrix(fit$x[1:5, ]))
  }),
  map = vss(R, 10, n.obs = n, plot = FALSE)$map,
  extraction = list(
    ml = extract_solution(list(loadings = A)),
    minres = extract_solution(fa(R, 5, rotate = "none")),
    paf = extract_solution(fa(R, 5, fm = "pa", rotate = "none", min.err = 1e-12, max.iter = 10000)),
    principal = extract_solution(principal(R, 5, rotate = "none"))),
  ml_uniquenesses = lapply(1:9, function(k) unname(fit_ml(k)$uniquenesses)),
  rotation = list(
    varimax = rotate_loadings(Varimax, A, normalize = TRUE),
    quartimax = rotate_loadings(quartimax, A, normalize = TRUE),
    equamax = rotate_loadings(cfT, A, kappa = 5 / (2 * 25), normalize = TRUE),
    oblimin = rotate_loadings(oblimin, A),
    geomin = rotate_loadings(geominQ, A, delta = 0.01)),
  conventions = list(
    psych_promax = extract_solution(fa(complete, 5, fm = "ml", rotate = "promax")),
    psych_quartimax = extract_solution(fa(complete, 5, fm = "ml", rotate = "quartimax")),
    psych_equamax = extract_solution(fa(complete, 5, fm = "ml", rotate = "equamax")),
    psych_paf = extract_solution(fa(R, 5, fm = "pa", rotate = "none")),
    spss_oblimin = rotate_loadings(oblimin, A, normalize = TRUE),
    lavaan_equamax = fit_lavaan_efa("cf-equamax", orthogonal = TRUE),
    lavaan_promax = fit_lavaan_efa("promax"),
    lavaan_geomin = fit_lavaan_efa("geomin")),
  fit = list(chi_square = ml$STATISTIC, df = ml$dof, p_value = ml$PVAL, rmsea = unname(ml$RMSEA[1]), tli = ml$TLI,
             cfi = 1 - (ml$STATISTIC - ml$dof) / (ml$null.chisq - ml$null.dof), bic = ml$BIC, rmsr = ml$rms),
  ml = c(extract_solution(ml), list(
    determinacy = unname(sqrt(diag(t(ml$Structure) %*% solve(R, unclass(ml$Structure))))),
    scores = map_names(c("Thurstone", "Bartlett", "tenBerge", "Anderson"),
                  function(method) to_plain_matrix(factor.scores(complete, ml, method = method)$scores[1:10, ])))),
  harman = factanal(covmat = Harman74.cor, factors = 4, rotation = "none")[c("uniquenesses", "STATISTIC", "PVAL")],
  reliability = map_names(c("A", "C", "E", "N", "O"), estimate_reliability),
  weighted = c(weighted_fit, estimate_slopes(weighted_scores, aged$age, seq_len(n), weight), list(by_gender = by_gender)),
  milk = c(milk_fit, estimate_slopes(milk_scores, centre_within_respondent(milk$liking), milk$id), list(
    positions = to_plain_matrix(apply(milk_scores, 2, estimate_brand_effects))))
), "tests/reference/r_values.json", digits = 8, auto_unbox = TRUE)
