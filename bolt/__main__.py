"""`python -m bolt` is the `bolt` command."""

import sys

from bolt._cli import main

if __name__ == "__main__":
    sys.exit(main())
