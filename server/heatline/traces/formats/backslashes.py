"""Escape the Windows paths that PyTorch wrote into its JSON as they were.

Each string is judged by itself, since some versions escaped a part of them. One that is sound JSON stays as it is,
unless it names a Python frame whose path would have a control character, as `models\\train.py` would.
"""

import re

from heatline.traces.formats.patterns import possessive

_AFTER_VALUE = rb'\s*(?:[}\]]|,\s*")'
_SOUND_START = possessive(rb'"(?:[^"\\\n]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')
_SOUND_END = re.compile(rb'"\s*[,:}\]]')
_UNFINISHED = re.compile(rb'(?:"\s*|\\(?:u[0-9a-fA-F]{0,3})?)?\Z')
_FILES_END = re.compile(rb'\\"[\s}\]]*\]\s*\}?\s*\Z')
# A path may end in a backslash. What follows the quote tells that from a quote inside the string.
_UNESCAPED = possessive(rb'"(?:[^"\\]++|\\"(?!%b)|\\(?!"(?!%b)))*+"' % (_AFTER_VALUE, _AFTER_VALUE))
_BACKSLASH = re.compile(rb'\\(?!".)', re.DOTALL)
_FRAME = rb'"(?:[^"\\;]++|\\\\)*+\\%b[^";]*\.py\(\d+\):'
_FRAME_WITH_CONTROL = possessive(_FRAME % rb'(?:u(?:[^"\\;]++|\\[u\\])*+\\)?[bfnrt]')
_FRAME_WITH_CODE_POINT = possessive(_FRAME % b"u")
_SUSPECT_ESCAPE = re.compile(rb'\\(?:[^"/bfnrtu]|u(?![0-9a-fA-F]{4})|"%b)' % _AFTER_VALUE)
_SUSPECT_NAME = possessive(rb'"name"\s*:\s*' + _FRAME % b"[bfnrtu]")


class Backslashes:
    """Of one file."""

    def __init__(self) -> None:
        self._has_unescaped = False

    def escaped(self, text: bytes, *, is_all: bool) -> bytes:
        """`text` starts outside a string. A string that is still open at its end is left for the next call."""
        if not _is_suspect(text):
            return text
        unescaped, doubtful = [], []
        end = 0
        while (backslash := text.find(b"\\", end)) >= 0:
            if (start := text.rfind(b'"', end, backslash)) < 0:
                end = backslash + 1
                continue
            sound = _SOUND_START.match(text, start)
            assert sound, "it starts at a quote"
            if _SOUND_END.match(text, sound.end()):
                end = sound.end() + 1
                if _FRAME_WITH_CONTROL.match(text, start):
                    unescaped.append((start, end))
                elif _FRAME_WITH_CODE_POINT.match(text, start):
                    doubtful.append((start, end))
                continue
            may_go_on = _UNFINISHED.match(text, sound.end()) and not (is_all and _FILES_END.search(text, start))
            if may_go_on or not (string := _UNESCAPED.match(text, start)):
                break
            end = string.end()
            unescaped.append((start, end))
        self._has_unescaped |= bool(unescaped)
        # Only the file's other strings tell `datasets\ucf101.py` from an escaped letter.
        return _doubled(text, sorted(unescaped + doubtful)) if self._has_unescaped else text


def _is_suspect(text: bytes) -> bool:
    """Quick, so that sound files are read as fast as without this module."""
    if b"\\" not in text:
        return False
    lone = text.replace(b"\\\\", b"")
    return b"\\" in lone and bool(_SUSPECT_ESCAPE.search(lone) or _SUSPECT_NAME.search(lone))


def _doubled(text: bytes, strings: list[tuple[int, int]]) -> bytes:
    parts: list[bytes] = []
    done = 0
    for start, end in strings:
        string = text[start:end]
        has_quotes = string.count(b'"') > 2
        parts += text[done:start], _BACKSLASH.sub(rb"\\\\", string) if has_quotes else string.replace(b"\\", b"\\\\")
        done = end
    return b"".join([*parts, text[done:]])
