"""Are the translations better?"""

from experiments.reporting import parser_for, run_parts

PARTS = [
    "benchmark",
    "ratings",
    "system_judge",
    "real_judge",
    "sentence_crossover",
    "documents",
    "light_preset",
    "tuning",
    "real_model",
    "greedy",
]

if __name__ == "__main__":
    run_parts(__file__, parser_for(__doc__), PARTS)
