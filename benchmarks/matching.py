"""The matcher against NumPy, and the search of a large gallery against the full one."""

from argparse import Namespace
from pathlib import Path

import numpy as np
import polars as pl
from timing import command, function, table

from iristools.encoding.code import Band, code_identity, pack_cells, unpack_cells
from iristools.files.archive import ArraySpool, write_archive
from iristools.files.header import Header
from iristools.files.templates import open_template_file
from iristools.matching.codes import CodeComparator

BAND = Band(20, 240, 2)  # 9,600 bits
SHIFTS = range(-8, 9)
AVX2 = "NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+popcnt"


def random_codes(count: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    code, *masks = rng.integers(1 << 64, size=(3, count, 2, BAND.words), dtype=np.uint64)
    return {"bands": np.ones(count, np.uint8), "code0": code, "mask0": masks[0][:, 0] | masks[1][:, 0]}


def with_numpy(codes: dict[str, np.ndarray], probe: int) -> np.ndarray:
    """The baseline: one probe against all references, on packed words."""
    bits, mask = (unpack_cells(codes[name][probe], BAND) for name in ("code0", "mask0"))
    best = np.ones(len(codes["code0"]))
    for shift in SHIFTS:
        both = codes["mask0"] & pack_cells(np.roll(mask, shift, -1))
        differing = (codes["code0"] ^ pack_cells(np.roll(bits, shift, -1))) & both[:, None]
        best = np.minimum(best, np.bitwise_count(differing).sum((1, 2)) / (2 * np.bitwise_count(both).sum(1)))
    return best


def kernel_rate() -> float:
    codes = random_codes(2048)
    comparator = CodeComparator([BAND], codes, codes, max_rotation=12, raw=True)
    everyone = np.arange(2048)
    np.testing.assert_allclose(comparator.compare(everyone[:1], everyone).distance[0], with_numpy(codes, 0), atol=1e-12)
    return 128 * 2048 / function(lambda: comparator.compare(everyone[:128], everyone), 1)


def write_gallery(path: Path, encoder: dict, count: int, arrays: dict) -> None:
    names = np.char.add(path.stem, np.arange(count).astype(f"U{len(str(count))}"))
    columns = {"path": names, "sequence": names, "capture": names, "eye": names, "subject": names}
    columns |= {"status": np.full(count, "ok")}
    with path.open("wb") as file:
        header = Header("templates", details={"encoder": encoder})
        write_archive(file, header, columns | {f"template/{name}": array for name, array in arrays.items()})


def matcher(options: Namespace, folder: Path) -> None:
    codes = random_codes(512)
    baseline, ours = 512 / function(lambda: with_numpy(codes, 0), 1), kernel_rate()
    rows = [
        ["NumPy `bitwise_count`", baseline],
        ["API, one core", ours],
    ]
    count = 14_000
    write_gallery(folder / "all.npz", code_identity("loggabor", [BAND]), count, random_codes(count))
    for cores in (1, 2):
        cost = command("iris-match all.npz --raw --max-rotation 12 --threshold 0.3", folder, cores=cores)
        rows.append(
            [
                f"`iris-match --threshold`, {cores} of the cores, by wall time",
                count * (count - 1) / 2 / cost.wall,
            ]
        )
    count = 4_500
    write_gallery(folder / "all.npz", code_identity("loggabor", [BAND]), count, random_codes(count))
    cost = command("iris-match all.npz --raw --max-rotation 12 -o all.csv", folder, cores=1)
    rows.append(["`iris-match` with every row written as CSV, one core", count * (count - 1) / 2 / cost.cpu])
    lines = [[name, f"{rate / 1e6:.2f} M", f"{rate / baseline:.0f}×"] for name, rate in rows]
    table("Matching 9,600 bits at 17 shifts", ["", "Pairs a second", "Against NumPy"], lines)


def write_chimeras(folder: Path, count: int) -> dict[str, int]:
    """From real.npz: g.npz, with one image of each eye among chimeras that are made of sectors of the others' codes.

    The other images become p.npz, and their first one.npz. Gives each probe's mate.
    """
    real = open_template_file(folder / "real.npz").templates
    arrays, eyes = real.arrays(), real.column("eye")
    enrolled = np.unique(eyes, return_index=True)[1]
    probes = np.setdiff1d(np.arange(len(eyes)), enrolled)
    rng, spools = np.random.default_rng(0), {name: ArraySpool() for name in arrays}
    for name, array in arrays.items():
        spools[name].extend(array[enrolled])
    donors = np.flatnonzero(arrays["bands"] == arrays["bands"].max())
    for start in range(len(enrolled), count, 10_000):
        chosen = rng.choice(donors, (16, min(10_000, count - start)))
        for name in ("bands", "trust"):
            spools[name].extend(arrays[name][chosen[0]])
        for name in set(arrays) - {"bands", "trust"}:
            sectors = np.array_split(arrays[name], 16, axis=-1)
            sectors = [sector[donor] for sector, donor in zip(sectors, chosen, strict=True)]
            # Inverted, a sector matches its own eye no more.
            spools[name].extend(np.concatenate(sectors, -1) if "mask" in name else ~np.concatenate(sectors, -1))
    write_gallery(folder / "g.npz", real.encoder, count, spools)
    write_gallery(folder / "p.npz", real.encoder, len(probes), {n: a[probes] for n, a in arrays.items()})
    write_gallery(folder / "one.npz", real.encoder, 1, {n: a[probes[:1]] for n, a in arrays.items()})
    write_gallery(folder / "mates.npz", real.encoder, len(enrolled), {n: a[enrolled] for n, a in arrays.items()})
    return {f"p{index}": np.flatnonzero(eyes[enrolled] == eyes[probe])[0] for index, probe in enumerate(probes)}


def search(options: Namespace, folder: Path) -> None:
    command(f"iris-encode {options.images} -o real.npz", folder)
    mate = write_chimeras(folder, options.gallery)
    rows = [
        [
            f"{count} probes {flag}",
            command(f"iris-match g.npz {name}.npz --top 10 {flag} -o top.csv", folder, cores=1),
        ]
        for name, count in (("one", 1), ("p", len(mate)))
        for flag in ("", "--exhaustive")
    ]
    command("iris-match g.npz p.npz --top 10 -o top.csv; iris-match mates.npz p.npz -o mates.csv", folder)
    top, direct = (pl.read_csv(folder / name).partition_by("probe", as_dict=True) for name in ("top.csv", "mates.csv"))
    missing = [probe for probe in mate if f"g{mate[probe]}" not in top[probe,]["reference"]]
    # A mate is lost only if it is closer than the last that was listed, so that a full search might list it.
    lost = sum((direct[p,]["distance"][int(mate[p])] or 1) < (top[p,]["distance"].max() or 0) for p in missing)
    rows.append(
        [
            f"Mates of {len(mate)} probes not in the top 10",
            f"{len(missing)}, of which the first pass lost at most {lost}",
        ]
    )
    rows.append(["Adding one in place", command("iris-select g.npz one.npz --in-place", folder)])
    table(f"`--top 10` in {options.gallery:,} learned templates, one core", ["", "Cost"], rows)
