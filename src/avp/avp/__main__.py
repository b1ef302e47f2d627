"""`python -m avp` is the `avp` command."""

from avp.cli.main import main

main()
