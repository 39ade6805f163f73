"""The simulations behind the figures for scales in docs/accuracy.md."""

import numpy as np
from timing import print_header, print_row

from surveyfa.numerics.inference import welch
from surveyfa.numerics.scales import reliability

REPEAT_COUNT = 4000
LOADINGS = np.array([0.8, 0.7, 0.6, 0.5, 0.4])
THRESHOLDS = {
    "normal": None,
    "five steps": [-1.4, -0.5, 0.5, 1.4],
    "five steps, skewed": [-2, -1.4, -0.7, 0.1],
}


def simulate_responses(rng, shape, thresholds):
    latent = rng.normal(size=(*shape, 1)) * LOADINGS + rng.normal(size=(*shape, 5)) * (1 - LOADINGS**2) ** 0.5
    return latent if thresholds is None else np.digitize(latent, thresholds)


def print_omega_coverage(rng):
    print_header("answers", "N = 100", "N = 500")
    for name, thresholds in THRESHOLDS.items():
        [true_omega], _, _ = reliability.estimate_omegas(
            [np.corrcoef(simulate_responses(rng, [2_000_000], thresholds).T)], 2e6
        )
        covered = []
        for n in (100, 500):
            _, lower, upper = reliability.estimate_omegas(
                [np.corrcoef(x.T) for x in simulate_responses(rng, [REPEAT_COUNT, n], thresholds)], n
            )
            covered.append(f"{((lower < true_omega) & (true_omega < upper)).mean():.1%}")
        print_row(name, *covered)


def print_welch_error_rates(rng):
    print_header("groups", "weights", "t", "F")
    for sizes in ([10, 20, 40], [50, 100, 200]):
        group = np.repeat([0, 1, 2], sizes)
        for name, weight_sigma in (("equal", 0), ("log-normal, SD 0.7", 0.7)):
            rejected = []
            for _ in range(40):
                values = (
                    rng.normal(size=(len(group), REPEAT_COUNT // 40)) * np.array([2, 1, 0.5])[group, None]
                )
                summary = welch.summarise_groups(values, rng.lognormal(0, weight_sigma, len(group)), group, 3)
                rejected.append(
                    [welch.compute_t_test(summary, 0, 2).p_value, welch.compute_anova(summary).p_value]
                )
            rates = (np.array(rejected) < 0.05).mean(axis=(0, 2))
            print_row(", ".join(map(str, sizes)), name, *(f"{rate:.1%}" for rate in rates))


if __name__ == "__main__":
    print_omega_coverage(np.random.default_rng(0))
    print_welch_error_rates(np.random.default_rng(1))
