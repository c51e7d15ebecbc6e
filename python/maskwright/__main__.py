"""`python -m maskwright`."""

from maskwright.cli import main

raise SystemExit(main())
