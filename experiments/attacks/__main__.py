"""Which errors do metrics miss?"""

from experiments.reporting import parser_for, run_parts

PARTS = ["no_references", "five_metrics", "universal"]

if __name__ == "__main__":
    run_parts(__file__, parser_for(__doc__), PARTS)
