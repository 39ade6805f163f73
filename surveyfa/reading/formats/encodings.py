"""Detect a text file's encoding and convert its content to UTF-8."""

import codecs
import re
from pathlib import Path

import chardet

from surveyfa.core.errors import SurveyError

# Unicode, and Excel's code pages on Windows. Rarer candidates would lower the overall detection accuracy.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32"),
    *("cp932", "cp949", "cp950", "gb18030"),
    *("cp874", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
)
MAX_TEXT_NUL_RATIO = 1000
"""NUL bytes rarer than one in this many are stray characters in a comment, and no sign of UTF-16."""
_NUMBERS_TO_SPACES = bytes.maketrans(b"0123456789,;\t\r\n", b" " * 15)
_GB18030_FOUR_BYTE_CHARACTER = re.compile(rb"([\x81-\xfe][0-9][\x81-\xfe][0-9])")
"""A rare GB18030 character, such as an emoji, whose digit bytes must be preserved."""


def read_as_utf8(path: Path, declared_encoding: str | None) -> tuple[bytes, str]:
    """Return the file's content as UTF-8 without a byte-order mark, and its original encoding."""
    content = path.read_bytes()
    if b"\0" in content and content.count(0) * MAX_TEXT_NUL_RATIO < len(content):
        content = content.replace(b"\0", b"")
    encoding = declared_encoding or _detect_encoding(content)
    if not encoding:
        raise SurveyError(
            f"The text encoding of {path.name} could not be detected. Set `encoding` or, if it is not a text "
            "file, correct its file extension."
        )
    try:
        text = content.decode(encoding)
    except UnicodeError:
        raise make_encoding_error(path, encoding) from None
    utf8 = content if encoding in ("ascii", "utf-8") else text.encode()  # avoids copying a large file
    return utf8.removeprefix(codecs.BOM_UTF8), encoding


def make_encoding_error(path: Path, encoding: str) -> SurveyError:
    """Return the `SurveyError` for a file that cannot be decoded with `encoding`."""
    return SurveyError(
        f"{path.name} cannot be decoded as '{encoding}'. Set `encoding` to the file's actual encoding."
    )


def _detect_encoding(content: bytes) -> str | None:
    """Return the encoding that chardet detects once digits and delimiters are removed, or None.

    chardet uses letter bigrams, and among a table's digits it misclassifies a German header as Chinese.
    """
    parts = [content] if content.isascii() else _GB18030_FOUR_BYTE_CHARACTER.split(content)
    text_bytes = b"".join(
        part if index % 2 else part.translate(_NUMBERS_TO_SPACES) for index, part in enumerate(parts)
    )
    detection = chardet.detect(
        text_bytes, max_bytes=len(text_bytes), include_encodings=ENCODINGS, compat_names=False
    )
    return detection["encoding"]
