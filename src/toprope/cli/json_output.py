"""The object that --json prints. A command that fails after printing it must not add a second."""

import json

_printed = False


def begin() -> None:
    global _printed
    _printed = False


def print_json(data: object) -> None:
    global _printed
    text = json.dumps(data)
    _printed = True
    print(text)


def was_printed() -> bool:
    return _printed
