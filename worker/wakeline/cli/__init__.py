"""The `wakeline` command. Each command imports what it needs when it runs, because agents pay for every start."""

import gc
import os
import sys

from wakeline.cli.app import build
from wakeline.cli.exits import code_for
from wakeline.errors import WakelineError
from wakeline.text import printable


def main() -> None:
    # Imports and batches make many objects and few cycles; collecting at the default rate would only slow them.
    gc.set_threshold(50_000)
    try:
        build()(prog_name="wakeline")
    except WakelineError as error:
        print(f"wakeline: {printable(str(error))}", file=sys.stderr)
        sys.exit(code_for(error))
    except BrokenPipeError:  # as in `wakeline dead list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    finally:
        gc.freeze()  # or the interpreter's exit searches every module for cycles
