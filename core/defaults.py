"""The models that a run uses when it names none."""

MAIN_MODEL = "gpt-6.2-sol"
SUMMARIZER_MODEL = "gpt-6-luna"
