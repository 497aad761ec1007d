"""Starts the process in which kminion runs a tree's Python."""

import sys

if __name__ == "__main__":
    if sys.hexversion < 0x03060000:
        sys.exit("kminion needs Python 3.6 or later, and this is " + sys.version.split()[0])
    from kminion.server import main

    main()
