"""The models that a run uses when it names none."""

MAIN_MODEL = "gpt-6.2-sol"
SUMMARIZER_MODEL = "gpt-6-luna"

# What to suggest in place of another maker's model that is gone, by the start of its name.
CURRENT_MODELS = {"claude": "claude-sonnet-5-6", "deepseek": "deepseek-flash", "gemini": "gemini-3.8-flash"}
