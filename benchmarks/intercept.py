"""What a free intercept costs on the problems of `benchmarks.races`.

python -m benchmarks.intercept DATA_FOLDER
"""

import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import print_table, timed
from benchmarks.peers import Race, ours
from benchmarks.races import races


def row(race: Race) -> list[str]:
    without, free = (
        timed(lambda own=own: ours(own, own.target), 4).seconds
        for own in (race, replace(race, intercept=True))
    )
    return [race.name, f"{free / without - 1:+.0%}"]


if __name__ == "__main__":
    print_table(["Problem", "Time with an intercept"], map(row, races(Path(sys.argv[1]))))
