"""The one kind of error that reaches a user."""


class Refusal(Exception):
    """Something cannot be done. The message names the cause, and `fix` gets past it.

    `fix` is a sentence or an `Advice`. `code` is a reason's `Code`, where the refusal stands in
    for a verdict. Both types are the core's, which this layer may not import.
    """

    def __init__(self, message: str, fix: object = "", code: str = "") -> None:
        super().__init__(message, fix, code)
        self.message = message
        self.fix = str(fix)
        self.advice = fix
        self.code = code

    def __str__(self) -> str:
        if not self.fix:
            return self.message
        return f"{self.message}\nNext: {self.fix}"
