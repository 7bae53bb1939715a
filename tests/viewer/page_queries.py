"""Asks the page's JavaScript for its figures, in Node and with no browser."""

import json
import shutil
import subprocess
from pathlib import Path

import msgspec
import pytest

from heatline import viewer
from heatline.analysis.selection import Selection
from heatline.profiles.summary import Summary
from heatline.viewer.data import profile_data
from support.running import TIMEOUT_S

WEB = Path(viewer.__file__).with_name("web")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs node on PATH")


def ask(questions, web=WEB):
    """One answer to each question, which has `data` and `selections`, or else `unit` and `values`."""
    command = ["node", "--experimental-detect-module", Path(__file__).with_suffix(".mjs"), web.as_uri()]
    done = subprocess.run(command, input=msgspec.json.encode(questions), capture_output=True, timeout=TIMEOUT_S)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def ranked_lines(profile):
    """The file and number of each line under "Where the time went" in the Summary view, in its order."""
    ((whole,),) = ask([{"data": profile_data(Summary(profile)), "selections": [Selection()]}])
    return [tuple(place) for place in whole["summary_lines"]]
