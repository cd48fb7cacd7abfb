"""One function for each section of the page."""

from collections.abc import Mapping

import numpy as np

from fastcert.api import predict
from fastcert.baselines.sampled import sampled_bagging
from fastcert.records.names import METHODS
from fastcert.report.plot import draw_comparison
from fastcert.results import Curve
from train.experiments import cells, ensembles, panels
from train.experiments.cells import BOUNDS, NAMES
from train.experiments.ensembles import Ensemble
from train.experiments.measure import Lab, Timed, ballots, disagreement, grid, median_radius, proven_acr
from train.experiments.page import Page

SEARCHES = ("exact", "milp", "decomposition")
"""The methods that may not finish, and so get a time limit."""
SEARCH_SECONDS, BLOCK_SECONDS = 4.0, 20.0
ACR_STEPS = 30


def introduction(page: Page, lab: Lab) -> None:
    page.text(
        "# Results",
        "The experiments of Chen, Li, Li, Yan and Wu, *On Collective Robustness of Bagging Against Data "
        "Poisoning* (ICML 2022), run with fastcert. One command trains the ensembles, certifies them with "
        "the default settings and writes this page. [Training](training.md#the-experiments) describes it.",
        "```sh\npython -m train.experiments --bank bank-full.csv"
        f" --network {lab.store.network} --device {lab.store.device}\n```",
        "Figures are percentages of the test set unless they are radii or times. G is the number of "
        "members, N the number of test samples, and r the number of training rows inserted or deleted. "
        "*Collective* is proven, and rounded down. *Best attack* is what survives the best controlled set "
        "found, rounded up. The truth lies between the two.",
    )
    if lab.store.network == "small":
        page.text(
            "The image ensembles use the small network rather than the paper's Network-in-Network, which "
            "needs a GPU, so their accuracy is lower than the paper's. [Pretrained encoders](pretrained.md) "
            "give far stronger certificates."
        )
    page.text(
        "The data: MNIST (LeCun, Cortes and Burges), Fashion-MNIST (Zalando Research), CIFAR-10 "
        "(Krizhevsky) and UCI Bank Marketing (Moro, Laureano and Cortez; a fifth held out by hash). A copy "
        "made of .jpg files is lossy, and gives slightly different results from the original."
    )


def main_results(page: Page, lab: Lab) -> None:
    page.text(
        "## Collective, sample-wise and sampled certificates",
        "Each ensemble is a partition. SBag (Jia, Cao and Gong) is computed on its own bootstrap ensemble, "
        "with the same number of members and subset size. It holds with 99.9% confidence, for the vote of "
        "all possible subsets, and counts a modified row as one edit.",
    )
    fine = {each: lab.certify(each, grid(each.n_members / 2, ACR_STEPS)).curve for each in ensembles.MAIN}
    curves = {each: Curve(tuple(map(fine[each].at, grid(each.n_members / 2)))) for each in fine}
    sampled = {}
    for ensemble, bootstrap in ensembles.MAIN.items():
        arrays, budgets = lab.arrays(bootstrap), curves[ensemble].budgets
        rows = len(arrays["membership"])
        size = round(rows * (1 / bootstrap.n_members))
        sampled[ensemble] = sampled_bagging(
            ballots(arrays["votes"]), budgets, arrays["labels"], train_size=rows, subset_size=size
        )

    per_row = len(curves) // len(ensembles.MEMBER_COUNTS)
    with page.figure("main", "Certified accuracy against r", len(ensembles.MEMBER_COUNTS), per_row) as axes:
        for ax, (ensemble, curve) in zip(axes, curves.items(), strict=True):
            panels.curves(ax, ensemble, {"": curve})
            shares = 100 * np.array(sampled[ensemble].certified) / curve[0].n_samples
            panels.add_baseline(ax, "SBag", curve.budgets, shares)

    page.text(
        "MCR is the largest r at which half of the test set is certified; a dash means that there is none. "
        "ACR is the average certified radius. It is exact for SBag, whose curve goes on past G/2, and for "
        f"sample-wise. The collective curve is computed at up to {ACR_STEPS} budgets, which gives the "
        "estimate AACR and a range that is proven to hold the true ACR."
    )
    summary = []
    for ensemble, curve in fine.items():
        radii, baseline = lab.samplewise(ensemble), sampled[ensemble]
        mcrs = [baseline.mcr, median_radius(radii), lab.mcr(ensemble, curve)]
        acrs = [f"{acr:.1f}" for acr in (baseline.acr, radii.clip(0).mean(), curve.aacr)]
        span = f"{np.floor(10 * proven_acr(curve, radii)) / 10} to {np.ceil(10 * curve.acr_upper) / 10}"
        summary.append([cells.title(ensemble), *("-" if mcr is None else mcr for mcr in mcrs), *acrs, span])
    columns = [
        "MCR SBag",
        "MCR sample-wise",
        "MCR collective",
        "ACR SBag",
        "ACR sample-wise",
        "AACR collective",
    ]
    page.table(["Ensemble", *columns, "True collective ACR"], summary, curves)

    for ensemble, curve in curves.items():
        baseline_row = [
            "SBag",
            *(cells.percent(count, curve[0].n_samples) for count in sampled[ensemble].certified),
        ]
        page.text(f"### {cells.title(ensemble)}")
        page.table(cells.budget_columns(curve), [baseline_row, *cells.bound_rows(curve)], [ensemble])


def runoff(page: Page, lab: Lab) -> None:
    page.text("## Run-off against plurality", "The same trained members, counted in two ways.")
    curves = {
        ensemble: {
            "Plurality": _full_curve(lab, ensemble),
            "Run-off": lab.certify(ensemble, grid(ensemble.n_members / 2), aggregation="runoff").curve,
        }
        for ensemble in ensembles.RUNOFF
    }
    _comparison(page, "runoff", "Run-off and plurality", curves, zoom=True)


def overlap(page: Page, lab: Lab) -> None:
    page.text(
        "## Hash bagging against bootstrap",
        "Both have the same members and subset size. A bootstrap can be certified only against modified "
        "rows, so here r counts those for both, although one modification costs hash bagging a deletion "
        "and an insertion. The attacker of a bootstrap picks the rows that were drawn most often.",
    )
    curves = {}
    for hashed, bootstrap in ensembles.OVERLAP.items():
        assert hashed.share is not None
        budgets = grid(np.ceil(0.25 / hashed.share), steps=5)
        pair = {"Hash bagging": hashed, "Bootstrap": bootstrap}
        curves[hashed] = {
            name: lab.certify(each, budgets, threat="modify").curve for name, each in pair.items()
        }
    _comparison(page, "overlap", "Hash bagging and bootstrap", curves)

    page.text("### Breaking point", "The fewest modified rows that control a majority of the members.")
    points = [
        [cells.title(e), *(cells.span(c.setting.breaking_point) for c in pair.values())]
        for e, pair in curves.items()
    ]
    page.table(["Ensemble", "Hash bagging", "Bootstrap"], points, curves)


def run_time(page: Page, lab: Lab) -> None:
    usual = ensembles.RUNOFF[0]
    sweeps = {
        "N": {n: (usual, n, usual.n_members // 10) for n in (500, 1000, 2000, 10_000)},
        "G": {each.n_members: (each, 2000, each.n_members // 10) for each in ensembles.SIZES},
        "r": {r: (usual, 2000, r) for r in grid(usual.n_members * 0.4, steps=4)[1:]},
    }
    page.text(
        "## Run time by method",
        f"One budget, with N = 2,000, G = {usual.n_members} and r = G/10 unless the row says otherwise. A "
        "cell gives the seconds of one warm call, then the share certified, with = where the interval "
        f"closed. The searches ({', '.join(SEARCHES)}) are stopped after {SEARCH_SECONDS:g} s, and keep the "
        "bound that they have by then. Every method also searches for an attack, and an enumeration that "
        "could not finish returns early.",
    )
    for method in METHODS:
        lab.warm_up(usual, method)

    def timed(method: str, ensemble: Ensemble, samples: int, r: int) -> Timed:
        limit = SEARCH_SECONDS if method in SEARCHES else None
        return lab.certify(ensemble, [r], samples=samples, method=method, time_limit=limit)

    rows = []
    with page.figure("time", "Seconds by method", 1, len(sweeps)) as axes:
        for ax, (name, sweep) in zip(axes, sweeps.items(), strict=True):
            runs = {method: [timed(method, *case) for case in sweep.values()] for method in METHODS}
            for (method, results), marker in zip(runs.items(), "os^Dvx", strict=True):
                ax.loglog(
                    list(sweep), [run.seconds for run in results], marker=marker, markersize=4, label=method
                )
            ax.axhline(SEARCH_SECONDS, color="grey", linestyle=":", linewidth=1, label="limit of searches")
            panels.style(ax, name, "Seconds", list(sweep))
            ax.sharey(axes[0])
            for value, *results in zip(sweep, *runs.values(), strict=True):
                rows.append([f"{name} = {value:,}", *map(cells.timed, results)])
        axes[0].legend()
    page.table(["", *METHODS], rows, [usual])


def ablations(page: Page, lab: Lab) -> None:
    small, large = ensembles.RUNOFF
    by_size = {each: _full_curve(lab, each) for each in ensembles.SIZES}
    by_samples = {
        n: lab.certify(large, [large.n_members // 5], samples=n).curve[0] for n in (10, 30, 100, 1000, 10_000)
    }
    r = max(1, small.n_members // 5)
    by_block = {
        size: lab.certify(
            small, [r], samples=500, method="decomposition", block_size=size, time_limit=BLOCK_SECONDS
        )
        for size in (1, 5, 10, 25, 50, 100)
    }
    by_depth = {
        each: lab.certify(each, [each.n_members // 4], labelled=False).curve[0]
        for each in ensembles.DIVERSITY
    }
    spreads = {each: disagreement(lab.arrays(each)["votes"]) for each in by_depth}

    page.text("## Ablations")
    with page.figure("ablations", "The collective gain", 1, 3) as (samples, blocks, diversity):
        panels.gain(samples, "Test samples, N", by_samples)
        panels.gain(blocks, "Block size", {size: run.curve[0] for size, run in by_block.items()})
        by_spread = {round(100 * spreads[each], 1): found for each, found in by_depth.items()}
        panels.gain(diversity, "Disagreement of two members (%)", by_spread, log=False)

    page.text(
        "### Number of members", "More members certify larger budgets, but each learns from fewer rows."
    )
    with page.figure("members", "Certified accuracy by number of members", 1, 1) as (ax,):
        draw_comparison(ax, {f"G = {each.n_members}": curve for each, curve in by_size.items()})
    rows = [
        [
            each.n_members,
            cells.bounds(curve[0])[1],
            median_radius(lab.samplewise(each)),
            lab.mcr(each, curve),
            f"{curve.aacr:.1f}",
        ]
        for each, curve in by_size.items()
    ]
    page.table(["G", "Accuracy", "MCR sample-wise", "MCR collective", "AACR collective"], rows, by_size)

    page.text(
        "### Test-set size",
        f"N of the samples, at G = {large.n_members} and r = {large.n_members // 5}. One attack has to "
        "serve them all, which is what the collective certificate gains from.",
    )
    page.table(["N", *BOUNDS], [[f"{n:,}", *cells.bounds(found)] for n, found in by_samples.items()], [large])

    page.text(
        "### Block size",
        f"The decomposition alone, on 500 samples at G = {small.n_members} and r = {r}, with a "
        f"limit of {BLOCK_SECONDS:g} s. The default method is in the last row.",
    )
    runs = [*by_block.items(), ("auto", lab.certify(small, [r], samples=500))]
    rows = [[str(size), *cells.bounds(run.curve[0]), f"{run.seconds:.2f}"] for size, run in runs]
    page.table(["Block size", *BOUNDS, "Seconds"], rows, [small])

    size = ensembles.DIVERSITY[0].n_members
    page.text(
        "### Diversity",
        f"Robustness at G = {size} and r = {size // 4}. Deeper trees disagree more. Disagreement is the "
        "chance that two members, drawn at random, vote differently on a sample.",
    )
    rows = [
        [e.depth or "any", f"{100 * spreads[e]:.1f}", *cells.bounds(found)] for e, found in by_depth.items()
    ]
    page.table(["Tree depth", "Disagreement", *BOUNDS], rows, by_depth)


def network_trial(page: Page, lab: Lab) -> None:
    page.text(
        "## A trial of Network-in-Network",
        f"The recipe cut to {ensembles.TRIAL_STEPS} steps, on a few members, shows that it learns. Chance "
        f"is 10%. Accuracy is on {ensembles.TRIAL_SAMPLES:,} test samples.",
    )
    rows = []
    for trial in ensembles.TRIALS:
        arrays = lab.arrays(trial)
        votes, labels = arrays["votes"], arrays["labels"]
        members = ", ".join(f"{100 * share:.1f}" for share in (votes == labels[:, None]).mean(axis=0))
        rows.append(
            [
                NAMES[trial.dataset],
                f"{trial.share:.1%}",
                members,
                f"{100 * (predict(ballots(votes)) == labels).mean():.1f}",
            ]
        )
    page.table(["Data", "Share of the rows", "Each member", "Their vote"], rows, ensembles.TRIALS)


SECTIONS = [introduction, main_results, runoff, overlap, run_time, ablations, network_trial]


def _full_curve(lab: Lab, ensemble: Ensemble) -> Curve:
    return lab.certify(ensemble, grid(ensemble.n_members / 2)).curve


def _comparison(
    page: Page, name: str, caption: str, curves: Mapping[Ensemble, Mapping[str, Curve]], *, zoom: bool = False
) -> None:
    with page.figure(name, caption, 1, len(curves)) as axes:
        for ax, (ensemble, pair) in zip(axes, curves.items(), strict=True):
            panels.curves(ax, ensemble, pair)
            if zoom:
                panels.zoom(ax, list(pair.values()))
    for ensemble, pair in curves.items():
        rows = [
            [f"{way}, {row[0].lower()}", *row[1:]]
            for way, curve in pair.items()
            for row in cells.bound_rows(curve)
        ]
        page.text(f"### {cells.title(ensemble)}")
        page.table(cells.budget_columns(next(iter(pair.values()))), rows, [ensemble])
