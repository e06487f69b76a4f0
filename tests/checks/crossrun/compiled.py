"""What the tests of the compiled languages' runners ask of a verdict."""


def flagged(answer):
    """Each test that a reason names, with the reason's code."""
    return {
        test: reason["code"] for reason in answer["reasons"] for test in reason.get("tests", ())
    }
