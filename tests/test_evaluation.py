import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from conftest import table
from hypothesis import given
from hypothesis import strategies as st

from iristools.evaluation import bootstrap
from iristools.evaluation.evaluate import evaluate
from iristools.evaluation.pairs import Pairs
from iristools.evaluation.rates import Distribution, mcnemar

SCORES = st.lists(st.integers(0, 12).map(float) | st.just(np.nan), min_size=1, max_size=30)


@given(SCORES, SCORES)
def test_the_eer_equals_brute_force(genuine, impostor):
    genuine = [*genuine, 3.0]

    def rates(threshold):
        accepted = [Fraction(sum(d <= threshold for d in kind), len(kind)) for kind in (impostor, genuine)]
        return accepted[0], 1 - accepted[1]

    best = min((d for d in genuine + impostor if d == d), key=lambda t: (abs(np.subtract(*rates(t))), t))
    result = evaluate(Pairs(np.array([d]), np.array([kind is genuine])) for kind in (genuine, impostor) for d in kind)
    assert (result.eer, result.threshold) == pytest.approx((sum(rates(best)) / 2, best))
    if len(impostor) >= 4:
        allowed = [rates(t)[1] for t in range(-1, 13) if rates(t)[0] <= 0.25]
        assert result.curve.fnmr_at(0.25) == pytest.approx(min(allowed))


def test_counts_merge_across_batches():
    values, counted = np.random.default_rng(0).integers(50, size=(6, 40)).astype(float), Distribution()
    for batch in values:
        counted.add(batch)
        counted.counts()
    np.testing.assert_array_equal(counted.counts(), np.unique(values, return_counts=True))


def study(eyes, separation, seed=0, *, ordered=False):
    """Four captures of each eye, and eyes that differ in how hard they are."""
    rng = np.random.default_rng(seed)
    eye = np.arange(4 * eyes) // 4
    distance = rng.normal(size=(len(eye), len(eye))) - (eye[:, None] == eye) * rng.normal(separation, 1, eyes)[eye]
    distance = distance.round(2) if ordered else (np.triu(distance) + np.triu(distance).T).round(2)
    a, b = np.nonzero(~np.eye(len(eye), dtype=bool) if ordered else np.triu(distance == distance, 1))
    parts = np.array_split(np.arange(len(a)), 7)
    batches = [Pairs(distance[a[p], b[p]], eye[a[p]] == eye[b[p]], (a[p], b[p]), (eye[a[p]], eye[b[p]])) for p in parts]
    return batches, distance, eye


@pytest.mark.parametrize("ordered", [False, True])
def test_the_cmc_equals_brute_force(ordered):
    batches, distance, eye = study(150, 1.5, ordered=ordered)
    np.fill_diagonal(distance, np.inf)
    closest = distance.reshape(len(eye), -1, 4).min(axis=2)
    ranks = (closest <= closest[np.arange(len(eye)), eye][:, None]).sum(axis=1)
    assert evaluate(batches).cmc == pytest.approx([(ranks <= rank).mean() for rank in range(1, 21)])


def test_the_interval_is_as_wide_as_studies_differ(monkeypatch):
    spread = np.std([evaluate(study(60, 3, seed)[0]).eer for seed in range(40)])
    for kept in (bootstrap.KEPT, 4000):
        monkeypatch.setattr(bootstrap, "KEPT", kept)
        result = evaluate(study(60, 3)[0])
        low, high = bootstrap.interval(result.replicates(np.arange(60)))
        assert low < result.eer < high
        assert (high - low) / (2 * 1.96) == pytest.approx(spread, rel=0.4)


def test_d_prime_and_mcnemar():
    result = evaluate([Pairs(np.array([1.0, 3, 9, 11, np.nan]), np.array([1, 1, 0, 0, 0], bool))])
    assert result.d_prime == pytest.approx(8)
    assert mcnemar(0.01, 0.02, 3000) == pytest.approx(10)


@pytest.fixture
def rows(here):
    """Scores with errors among them."""
    here("iris-downscale eyes --size 16 | iris-normalize | iris-encode --like codes.npz -o poor.npz")
    return table(here("iris-match poor.npz | tee poor.csv"))


def report(sh, arguments):
    return json.loads(sh(f"iris-eer --json {arguments}").stdout)


def test_every_format_gives_the_same_eer(here, rows):
    expected = report(here, "poor.csv")
    assert 0.02 < expected["eer"] < 0.5
    here("for form in npz bob pyeer; do iris-match poor.npz --format $form -o $form; done")
    assert report(here, "< npz") == expected | {"name": "standard input"}
    formats = {
        "two": lambda r: f"{1 if r['probe_eye'] == r['reference_eye'] else -1} {-float(r['distance'])}",
        "four": lambda r: f"{r['reference_eye']} {r['probe_eye']}\t{r['probe']} {-float(r['distance'])}",
        "usit": lambda r: f"{r['probe']} {r['reference']} {r['distance']}\n{r['probe']} {r['probe']} 0",
    }
    for name, line in formats.items():
        Path(name).write_text("".join(line(row) + "\n" for row in rows))
    lines = Path("poor.csv").read_text().replace(",", ";").replace("0.", "0,").splitlines()
    Path("excel").write_text("\r\n".join(["Scores;;;;;;", lines[0].title(), *lines[1:], ";;;;;;", ""]), "utf-8-sig")
    results = report(here, "bob two four usit excel --genuine pyeer-genuine.txt --impostor pyeer-impostor.txt")
    assert [(r["eer"], r["genuine"], r["impostor"]) for r in results] == [(expected["eer"], 18, 135)] * 6


def test_samples_can_be_labelled_anew(here):
    here("iris-match codes.npz -o scores.npz")
    results = report(here, "scores.csv scores.npz --pattern '(?P<subject>\\d+)/'")
    assert [result["genuine"] for result in results] == [3 * 15] * 2


def test_files_are_compared_and_plotted(here, rows):
    first, second = report(here, "scores.csv poor.csv --det d.svg --histogram h.png --cmc c.pdf")
    assert second["versus_first"]["chi2"] == pytest.approx(mcnemar(first["eer"], second["eer"], 153))
    assert "poor.csv" in Path("d.svg").read_text()
    assert [Path(name).read_bytes()[:4] for name in ("h.png", "c.pdf")] == [b"\x89PNG", b"%PDF"]
    assert f"{second['eer']:.2%}" in here("iris-eer scores.csv poor.csv").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("iris-eer scores.csv --direction similarity", "--direction distance"),
        ("head -1 scores.csv | iris-eer", "no scores"),
        ("iris-eer < /dev/null", "empty"),
        ("awk -F, '$3 != $4' scores.csv | iris-eer", "no genuine pairs"),
        ("sed 's|,001/L,|,,|' scores.csv | iris-eer", "have no eye"),
        ("head -c -12 scores.csv | iris-eer", "cut short"),
        ("sed '5s/,0\\./,x./' scores.csv | iris-eer", "cannot read"),
        ("sed 's|,002/L,|,001/L/eye0,|g' scores.csv | iris-eer", "videos of two eyes"),
        ("iris-eer codes.npz", "run iris-match first"),
    ],
)
def test_bad_scores_give_no_number(here, line, message):
    done = here(line, 1)
    assert message in done.stderr and not done.stdout
