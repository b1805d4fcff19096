"""Are the surprisals right, and what do they predict?"""

from experiments.reporting import parser_for, run_parts

PARTS = ["surprisal_check", "reading_times", "acceptability"]

if __name__ == "__main__":
    run_parts(__file__, parser_for(__doc__), PARTS)
