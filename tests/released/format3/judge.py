"""A plug-in that counts letters. With --fail it gives up on the second source, quoting its key."""

import json
import sys

print(json.dumps({"higher_is_better": True, "scale": 100, "needs": ["source"]}), flush=True)
for line in sys.stdin:
    samples = json.loads(line)["samples"]
    answer = {"scores": [len(sample["translation"]) for sample in samples]}
    if "--fail" in sys.argv and any(sample["source"].startswith("She") for sample in samples):
        answer = {"error": f"the key {sys.argv[2]} has expired"}
    print(json.dumps(answer), flush=True)
