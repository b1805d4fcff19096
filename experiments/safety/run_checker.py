"""Print whether the default checker passes each edit of a JSON file. It runs on either release."""

import json
import sys
from pathlib import Path

import ga_mt
from ga_mt.languages import LanguagePair
from ga_mt.model_loader import ModelLoader

if __name__ == "__main__":
    settings = ga_mt.load_settings("light")
    checker = ModelLoader(LanguagePair.parse("en-de"), settings).checker(str(settings.checker))
    edits = json.loads(Path(sys.argv[1]).read_text("utf-8"))
    print(json.dumps([checker.accepts([(before, after)])[0] for before, after in edits]))
