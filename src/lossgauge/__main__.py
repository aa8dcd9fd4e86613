"""`python -m lossgauge`."""

from lossgauge.cli import main

if __name__ == "__main__":
    main()
