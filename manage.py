#!/usr/bin/env python
from fleetweb.cli import main

if __name__ == "__main__":
    main()
