import sys

from fuzzyseg.cli import main

sys.exit(main())
