"""Showing an edit to a person."""

LONGEST_DIFF_LINES = 200
LONGEST_LINE = 400


def unified_diff(path: str, old: str, new: str) -> str:
    import difflib

    lines = list(
        difflib.unified_diff(
            old.splitlines(), new.splitlines(), f"a/{path}", f"b/{path}", n=2, lineterm=""
        )
    )
    if len(lines) > LONGEST_DIFF_LINES:
        lines[LONGEST_DIFF_LINES:] = [f"[{len(lines) - LONGEST_DIFF_LINES} more lines]"]
    return "\n".join(
        line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]} [cut]" for line in lines
    )
