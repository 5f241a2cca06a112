"""`python run.py …` is the same program as the installed `context-engine …`."""

from context_engine.cli import main

if __name__ == "__main__":
    main()
