"""Commands that the engine offers a user to paste into a shell."""

import shlex


def resume_command(thread: str, *options: str) -> str:
    """A thread may be called anything, so its name is quoted, and set apart from the options if it looks like one."""
    words = [*options, "--", thread] if thread.startswith("-") else [thread, *options]
    return f"context-engine resume {shlex.join(words)}"
