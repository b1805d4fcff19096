"""How fast is it beside other tools?"""

from experiments.reporting import parser_for, run_parts

PARTS = [
    "peers",
    "mbr_speed",
    "chrf_speed",
    "paper_speed",
    "comet_speed",
    "comet_shortcuts",
    "sampling_speed",
]

if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--comet-run", nargs="?", const="", metavar="NAME=PATH,...")
    run_parts(__file__, parser, PARTS)
