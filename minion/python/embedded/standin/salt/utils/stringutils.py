from typing import Any, Optional


def to_bytes(s: Any, encoding: Optional[str] = None, errors: str = "strict") -> bytes:
    if isinstance(s, str):
        return s.encode(encoding or "utf-8", errors)
    if isinstance(s, (bytes, bytearray)):
        return bytes(s)
    raise TypeError(f"want a text or bytes, got a value of type {type(s).__name__}")


def to_str(s: Any, encoding: Optional[str] = None, errors: str = "strict") -> str:
    return s if isinstance(s, str) else to_bytes(s).decode(encoding or "utf-8", errors)


to_unicode = to_str


def to_num(text: Any) -> Any:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return text
