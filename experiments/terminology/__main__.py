"""Do my terms and my dictionary get into the translation?"""

from pathlib import Path

from experiments.reporting import parser_for, run_parts

PARTS = ["terms", "dictionary"]

if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--freedict", default="/usr/share/dictd/freedict-eng-deu.index")
    parser.add_argument("--hunspell", type=Path, default="/usr/share/hunspell/de_DE.dic")
    run_parts(__file__, parser, PARTS)
