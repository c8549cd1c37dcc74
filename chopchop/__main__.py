"""`python -m chopchop` is the `chopchop` command."""

import sys

from chopchop.cli import main

sys.exit(main())
