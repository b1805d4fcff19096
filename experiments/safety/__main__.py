"""What can the search break, and what do the guards prevent?"""

from experiments.reporting import parser_for, run_parts

PARTS = ["edits", "edit_spans", "guards", "guards_rated"]

if __name__ == "__main__":
    run_parts(__file__, parser_for(__doc__), PARTS)
