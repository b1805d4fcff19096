"""What can the search break, and what do the guards prevent?"""

from pathlib import Path

from experiments.reporting import parser_for, run_parts

PARTS = ["damage", "guards", "guards_rated"]

if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--answers", type=Path, nargs="*", default=[], help="a reader's replies")
    run_parts(__file__, parser, PARTS)
