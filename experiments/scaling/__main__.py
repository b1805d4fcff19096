"""Will it cope with a large job?"""

from experiments.reporting import parser_for, run_parts

PARTS = ["paragraphs", "growth", "long_run", "ray_scaling"]

if __name__ == "__main__":
    run_parts(__file__, parser_for(__doc__), PARTS)
