"""The one kind of error that reaches a user."""


class Refusal(Exception):
    """Something cannot be done. The message names the cause; `fix` is the command or edit that gets past it.

    `code` is the verdict's reason code, where the refusal stands in for a verdict.
    """

    def __init__(self, message: str, fix: str = "", code: str = "") -> None:
        super().__init__(message, fix, code)
        self.message, self.fix, self.code = message, fix, code

    def __str__(self) -> str:
        return f"{self.message}\nNext: {self.fix}" if self.fix else self.message
