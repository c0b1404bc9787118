"""What a scripted model tells Codex to do."""

from demo.model import Use


def run(command):
    return Use("exec_command", cmd=command, yield_time_ms=30_000)


def write(path, text):
    lines = "".join(f"+{line}\n" for line in text.splitlines())
    return run(f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\nEND")


def ask(question, *options):
    return Use("ask_person", question=question, options=options)
