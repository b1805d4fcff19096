import sys

from ga_mt.cli.main import main

sys.exit(main())
