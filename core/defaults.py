"""The models that a run uses when it names none, and how many runs go at once."""

MAIN_MODEL = "gpt-6.2-sol"
SUMMARIZER_MODEL = "gpt-6-luna"

# What to suggest in place of another maker's model that is gone, by the start of its name.
CURRENT_MODELS = {"claude": "claude-sonnet-5-6", "deepseek": "deepseek-flash", "gemini": "gemini-3.8-flash"}

CONCURRENT_RUNS = 64  # on one event loop: the others wait as coroutines, which hold no thread
