"""Time manyways beside its peers and print a Markdown table. Use a quiet machine."""

import argparse
import importlib
from pathlib import Path

PARTS = (
    "runs",
    "mazes",
    "searches",
    "diversity",
    "games",
    "worlds",
    "cores",
    "domains",
    "doors",
    "features",
    "reports",
)

if __name__ == "__main__":  # a local cluster's workers import this file
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--yardsticks", type=Path, help="a folder with the two yardstick programs")
    parser.add_argument("--maze", type=Path, help="the maze file for `diversity`; by default ours")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    print("| work | manyways | against |\n|---|---|---|")
    for part in arguments.parts or PARTS:
        given = arguments.maze if part == "diversity" else arguments.yardsticks
        importlib.import_module(part).run(given)
