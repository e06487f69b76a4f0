"""Reading a hook's event and writing its answer, as JSON.

Importing `json` brings `re`, and doubles the hook's start-up under a launcher that has not loaded
it already. So the C scanner is tried first, and the usual answers are written out.
"""


class _Defaults:
    """What the scanner reads of a `json.JSONDecoder`."""

    strict = True
    object_hook = object_pairs_hook = None
    parse_int, parse_float, parse_constant = int, float, float


def loads(data: bytes) -> dict[str, object]:
    text = data.decode(errors="replace").removeprefix("\ufeff").strip()
    try:
        from _json import make_scanner

        value, end = make_scanner(_Defaults())(text, 0)  # type: ignore[arg-type]
    except Exception:
        value, end = None, -1
    if end != len(text):
        import json

        try:
            value = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"standard input is not an event in JSON ({error})") from error
    if not isinstance(value, dict):
        raise ValueError("standard input is not a JSON object")
    return value


def dumps(reply: dict[str, object]) -> str:
    if not reply:
        return "{}"
    if reply == {"permission": "allow"}:
        return '{"permission": "allow"}'
    import json

    return json.dumps(reply)
