import sys

from dropedge_lab.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
