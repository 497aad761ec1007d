"""Records the order and outcomes that Salt gives random files of test states.

Run it with Salt's Python: record_requisites.py COUNT > requisites.jsonl
"""
import json
import os
import random
import sys
import tempfile

import salt.client
import salt.config

FUNCTIONS = ["succeed_without_changes", "succeed_with_changes", "succeed_with_changes", "fail_without_changes", "fail_with_changes"]
# A step may have only one requisite of each group.
KINDS = [["require"], ["require_any", "watch_any"], ["watch"], ["onchanges"], ["onchanges_any"], ["onfail"], ["onfail_all"]]
REVERSED = ["require_in", "watch_in", "onchanges_in", "onfail_in"]


def generate(rng):
    ids = list("abcdefg"[: rng.randint(2, 7)])
    lines = []
    for at, name in enumerate(ids):
        arguments = []
        kinds = [rng.choice(alike) for alike in KINDS]
        for kinds, others in ((kinds, ids[:at]), (REVERSED, ids[at + 1 :])):
            for kind in kinds:
                if others and rng.random() < 0.12:
                    named = rng.sample(others, rng.randint(1, min(3, len(others))))
                    arguments.append("%s: [%s]" % (kind, ", ".join("{test: %s}" % other for other in named)))
        if rng.random() < 0.06:
            arguments.append("failhard: True")
        lines.append("%s: {test.%s: [%s]}\n" % (name, rng.choice(FUNCTIONS), ", ".join(arguments)))
    rng.shuffle(lines)
    return "".join(lines)


def outcome(result):
    if result["comment"].startswith("One or more requisite failed"):
        return "blocked"
    if result.get("__state_ran__") is False:
        return "not-run"
    if not result["result"]:
        return "failed"
    return "changed" if result["changes"] else "ok"


with tempfile.TemporaryDirectory() as root:
    texts = [generate(random.Random(seed)) for seed in range(int(sys.argv[1]))]
    for seed, text in enumerate(texts):
        with open(os.path.join(root, "w%d.sls" % seed), "w") as file:
            file.write(text)
    options = salt.config.minion_config(None)
    options.update(file_client="local", id="x", file_roots={"base": [root]}, pillar_roots={"base": []}, skip_grains=True)
    options.update({key: os.path.join(root, key) for key in ("cachedir", "pki_dir", "sock_dir", "extension_modules")})
    caller = salt.client.Caller(mopts=options)
    for seed, text in enumerate(texts):
        try:
            applied = caller.cmd("state.apply", "w%d" % seed)
        except UnboundLocalError:  # Salt crashes on some mixes of requisites
            continue
        if any("Recursive" in result["comment"] for result in applied.values()):  # or fails to run a later state for onfail_all
            continue
        results = sorted(applied.items(), key=lambda item: item[1]["__run_num__"])
        print(json.dumps({"sls": text, "salt": " ".join("%s=%s" % (tag.split("_|-")[1], outcome(result)) for tag, result in results)}), flush=True)
