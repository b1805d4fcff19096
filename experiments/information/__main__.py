"""How is information spread in translations, and can the search steer it?"""

from experiments.reporting import parser_for, run_parts

PARTS = ["uniformity_study", "machines_and_people", "expected_information", "information_terms"]

if __name__ == "__main__":
    run_parts(__file__, parser_for(__doc__), PARTS)
