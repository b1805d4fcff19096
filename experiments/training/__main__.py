"""What does `ga-mt train` change in a model?"""

from experiments.reporting import parser_for, run_parts

PARTS = ["cpc_study"]

if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--steps", type=int, default=3000)
    run_parts(__file__, parser, PARTS)
