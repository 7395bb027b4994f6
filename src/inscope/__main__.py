"""`python -m inscope`."""

import sys

from inscope._cli import main

if __name__ == "__main__":
    sys.exit(main())
