"""Does ga-mt work with a real server?"""

from experiments.reporting import parser_for, run_parts
from experiments.served.llama_cpp import MODEL

PARTS = ["first_tokens", "sampler_and_judge", "operator_selection", "operator_model"]

if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--model", default=MODEL, help="a SmolLM2 instruction model to serve")
    run_parts(__file__, parser, PARTS)
