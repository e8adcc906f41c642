"""`python -m tests.agents [PROGRAM...] [CHECK...]` runs the real coding agents against a scripted model."""

import sys
import traceback
from functools import partial

from tests.agents import overhead, presets, project, recipe, ways
from tests.agents.programs import PROGRAMS

CHECKS = {name: partial(ways.go_through, way=way) for name, way in ways.WAYS.items()}
CHECKS |= {
    "denial": ways.be_denied,
    "folder": ways.change_folder,
    "preset": presets.go_through,
    "recipe": recipe.by_hand,
    "inbox": recipe.with_full_inbox,
    "woken": recipe.with_preset,
    "overhead": overhead.go_through,
}


def chosen(names, words):
    return [name for name in names if name in words] or list(names)


def main(words):
    failures = 0
    for check in chosen(CHECKS, words):
        for name in chosen(PROGRAMS, words):
            try:
                with project.opened(PROGRAMS[name]) as opened:
                    print(f"ok      {check:10} {name:6}  {CHECKS[check](opened)}", flush=True)
            except AssertionError:
                failures += 1
                print(f"FAILED  {check:10} {name:6}\n{traceback.format_exc()}", flush=True)
    return 1 if failures else 0


sys.exit(main(sys.argv[1:]))
