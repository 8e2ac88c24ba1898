"""`python -m steadfit` runs the command."""

from steadfit.cli import main

raise SystemExit(main())
