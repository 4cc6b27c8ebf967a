import sys

from vpto_lsp.cli import main

sys.exit(main())
