"""Which statements keep what a framework gives them."""

import pytest

from heatline.source.keeping import Keeping
from heatline.source.syntax import Source


@pytest.mark.parametrize(
    ("body", "containers"),
    [
        ("SEEN.append(given)", ["SEEN"]),
        ("entry = {'request': given}; Audit.log[key()] = entry", ["Audit.log"]),
        ("self.by_path.setdefault(given.path, []).append(given)", ["self.by_path"] * 2),
        ("SEEN.append(request.environ)", ["SEEN"]),
        ("SEEN.append(time.time())", []),
        ("SEEN.append(len(given))", []),
        ("STATE['last'] = given", []),
        ("RECENT.append(given)", []),
        ("SEEN.append(given); SEEN.pop(0)", []),
        ("own = []; own.append(given)", []),
    ],
)
def test_keepers_of_arguments(body, containers):
    text = f"import time\nfrom flask import request\nRECENT = deque(maxlen=9)\ndef view(self, given):\n    {body}"
    assert [each.container for each in Keeping(Source("app.py", text)).keepers if each.keeps_argument] == containers
