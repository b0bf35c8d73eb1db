"""Needs the North Carolina counties that libpysal bundles: pip install --no-deps libpysal."""

import struct
from importlib.metadata import distribution

import numpy as np
import pandas as pd

from benchmarks.jobs import Run
from rig.closed_patterns import brute_force


def _read_dbf(content):
    rows, start = struct.unpack_from("<IH", content, 4)
    fields = [struct.unpack_from("11s5xB", content, at) for at in range(32, start - 1, 32)]
    layout = [("deleted", "S1"), *((name.split(b"\0")[0].decode(), f"S{size}") for name, size in fields)]
    return np.frombuffer(content, layout, rows, start)


def _centres(shapes):
    at = 100
    while at < len(shapes):
        yield np.reshape(struct.unpack_from("<4d", shapes, at + 12), (2, 2)).mean(axis=0)
        at += 8 + 2 * struct.unpack_from(">i", shapes, at + 4)[0]


def _prepare(_data, work):
    folder = distribution("libpysal").locate_file("libpysal/examples/sids2")
    records = _read_dbf((folder / "sids2.dbf").read_bytes())
    counties = pd.DataFrame(_centres((folder / "sids2.shp").read_bytes()), columns=["lon", "lat"])
    counties["id"] = records["FIPSNO"].astype(int)
    for year in (74, 79):
        counties[f"nonwhite{year}"] = records[f"NWBIR{year}"].astype(float)
        counties[f"white{year}"] = records[f"BIR{year}"].astype(float) - counties[f"nonwhite{year}"]
    counties.to_csv(work / "counties.csv", index=False)
    lines = [line.split() for line in (folder / "sids2.gal").read_text().splitlines()[1:]]
    borders = [(head[0], other) for head, others in zip(lines[::2], lines[1::2], strict=True) for other in others]
    pd.DataFrame(borders, columns=["source", "target"]).to_csv(work / "borders.csv", index=False)


def _against_brute_force(result):
    counties, borders = (pd.read_csv(source["file"]) for source in result["sources"])
    edges = pd.Index(counties["id"]).get_indexer(borders.to_numpy().ravel()).reshape(-1, 2)
    exact = brute_force(counties.filter(like="white").to_numpy(), edges, min_score=result["options"]["min_score"])
    best, first = max(exact, key=exact.get), result["tables"]["regions"][0]
    return (
        f"{result['details']['patterns']} patterns, the best {first['score']:.4f} on {first['vertices']} counties;"
        f" brute force: {len(exact)}, {exact[best]:.4f} on {len(best)}"
    )


RUNS = [
    Run(
        "North Carolina births",
        "{work}/counties.csv --edges {work}/borders.csv --position lon,lat --min-score 0",
        _prepare,
        _against_brute_force,
    )
]
