"""Score colour methods on the pairs of Luan et al. 2017 in ../shared, which is not part of the project.

python benchmarks/photo.py
python benchmarks/photo.py --params '{"method": "reinhard"}' --keep results

gap        the distance of each region's colours from the same region's in the reference: 1 is the photo's own
structure  the local agreement of the result's edges with the photo's: 1 is the same edges

The region maps serve only to score. The settings of `photo` were chosen on every other pair, from the first.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from quality import DATA, yardstick

import stylehub


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--params", type=json.loads, default={}, help="Parameters for stylize, as JSON")
    parser.add_argument("--keep", type=Path, help="A folder for the results")
    args, rows = parser.parse_args(), []
    print(f"{'':10} gap   structure")
    for pair in sorted((DATA / "eval/photo-pairs").iterdir()):
        result = stylehub.stylize(pair / "photo.jpg", pair / "reference.jpg", **{"method": "photo"} | args.params)
        rows.append(yardstick.graded(pair, result))
        print(f"{pair.name:10}", *(f"{value:.3f}" for value in rows[-1]), flush=True)
        if args.keep:
            args.keep.mkdir(parents=True, exist_ok=True)
            result.save(args.keep / f"{pair.name}.png")
    for name, part in {"tuned on": rows[::2], "the others": rows[1::2], "all": rows}.items():
        print(f"{name:10}", *(f"{value:.3f}" for value in np.mean(part, 0)))


if __name__ == "__main__":
    main()
