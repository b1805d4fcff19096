"""Is the exported training data sound?"""

from experiments.reporting import parser_for, run_parts

PARTS = ["preferences", "trainers", "trained_tokens"]

if __name__ == "__main__":
    run_parts(__file__, parser_for(__doc__), PARTS)
