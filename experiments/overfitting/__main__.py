"""Does a search fool its fitness, and does the verdict notice?"""

from experiments.reporting import parser_for, run_parts

PARTS = ["paper_tables", "bleu_readings"]

if __name__ == "__main__":
    run_parts(__file__, parser_for(__doc__), PARTS)
