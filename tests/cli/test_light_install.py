"""The base install is small, runs on the oldest Python, and names the extra that a command lacks."""

import json
import os
import re
import subprocess
import sys
import urllib.request
from http.client import parse_headers

import pytest
import tomllib

from heatline import HeatlineError, extras
from support.installs import Installed, copy_of_source
from support.running import REPOSITORY, assert_refused

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
OLDEST_PYTHON = REPOSITORY / ".tools/python/3.10/bin/python"
BLOCK = """
import heatline
with heatline.profile(quiet=True) as result:
    kept = bytearray(50 << 20)
print(round(max(row.peak_bytes for row in result.lines) / 2**20))
"""
CELLS = """
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance(ipython_dir=".")
for cell in ("%load_ext heatline", "def hold():\\n    return bytearray(50 << 20)", "%%heatline\\nkept = hold()"):
    shell.run_cell(cell, store_history=True).raise_error()
"""
IMPORT_ALL = """
import importlib, pkgutil, heatline
for module in pkgutil.walk_packages(heatline.__path__, "heatline."):
    if not module.name.endswith(("sitecustomize", "libheatline")):
        importlib.import_module(module.name)
"""


def install(folder, wanted="", oldest_of=()):
    if not OLDEST_PYTHON.exists():
        assert "CI" not in os.environ
        pytest.skip("scripts/tools.sh installs Python 3.10")
    subprocess.run([OLDEST_PYTHON, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    installed = Installed(folder / "venv/bin/heatline", folder)
    pins = [re.sub(r">=([\d.]+)[^;]*", r"==\1.*", each) for each in oldest_of if not each.startswith("heatline")]
    pip(installed, "install", f"{copy_of_source(folder)}{wanted}", *pins)
    return installed


def pip(installed, *arguments):
    command = [sys.executable, "-m", "pip", "--python", installed.command.with_name("python"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def python(installed, *arguments):
    command = [installed.command.with_name("python"), *arguments]
    done = subprocess.run(command, cwd=installed.folder, env=installed.environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def answer_of_server(installed, command, argument):
    requests = [
        {"id": 1, "method": "initialize", "params": {"capabilities": {}, "processId": None}},
        {"id": 2, "method": "workspace/executeCommand", "params": {"command": command, "arguments": [argument]}},
    ]
    with subprocess.Popen([installed.command, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        for request in requests:
            body, answer = json.dumps({"jsonrpc": "2.0", **request}).encode(), {}
            os.write(server.stdin.fileno(), b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            while answer.get("id") != request["id"]:
                answer = json.loads(server.stdout.read(int(parse_headers(server.stdout)["Content-Length"])))
        return answer


@pytest.fixture(scope="module", params=["newest", pytest.param("oldest", marks=pytest.mark.long)])
def base(request, tmp_path_factory):
    oldest_of = PROJECT["dependencies"] if request.param == "oldest" else ()
    installed = install(tmp_path_factory.mktemp("base"), oldest_of=oldest_of)
    installed.packages = {each["name"] for each in json.loads(pip(installed, "list", "--format=json"))}
    installed.assert_profiles(natively=True)
    return installed


@pytest.mark.xdist_group("light install")
class TestBase:
    def test_it_brings_at_most_ten_packages(self, base):
        assert "heatline" in base.packages
        assert len(base.packages - {"heatline"}) <= 10, base.packages

    @pytest.mark.parametrize(
        ("command", "word"),
        [
            ("--help", "analyze"),
            ("report out.heatline", "sum(range("),
            ("diff out.heatline out.heatline", "CPU time"),
            ("export out.heatline --format pprof -o out.pb.gz", ""),
            ("doctor", "native"),
        ],
    )
    def test_its_commands(self, base, command, word):
        done = base(*command.split())
        assert done.returncode == 0, done.stderr
        assert word in done.stdout

    def test_its_viewer(self, base):
        command = [base.command, "view", "out.heatline", "--no-browser"]
        with subprocess.Popen(command, cwd=base.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
            try:
                address = re.search(r"http://\S+", server.stdout.readline().decode())[0]
                page = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address).read()
            finally:
                server.terminate()
        assert b"<script" in page

    def test_settings_in_toml(self, base):
        (base.folder / "project").mkdir()
        (base.folder / "project/pyproject.toml").write_text("[tool.heatline]\noutput = 'chosen.heatline'\n")
        (base.folder / "project/empty.py").touch()
        assert base("run", "project/empty.py").returncode == 0
        assert (base.folder / "project/chosen.heatline").exists()

    @pytest.mark.parametrize(
        ("command", "extra"),
        [
            ("lsp", "lsp"),
            ("optimize loud.py", "optimize"),
            ("optimize loud.py --model some --endpoint http://localhost:9/v1", "llm"),
            ("analyze trace.json", "traces"),
            ("view trace.json --no-browser", "traces"),
            ("run --trace loud.py", "traces"),
            ("run --config settings.yaml loud.py", "yaml"),
        ],
    )
    def test_a_command_names_its_extra_and_runs_nothing(self, base, command, extra):
        (base.folder / "loud.py").write_text("print('it ran')")
        (base.folder / "trace.json").write_text('{"traceEvents": []}')
        (base.folder / "settings.yaml").write_text("cpu-only: true")
        assert_refused(base(*command.split()), f'pip install "heatline[{extra}]"')

    def test_a_block(self, base):
        (base.folder / "block.py").write_text(BLOCK)
        assert python(base, "block.py") == "50\n"

    @pytest.mark.parametrize("ipython", ["7.34.0", pytest.param("8.5.0", marks=pytest.mark.long), "8.37.0"])
    def test_the_magics(self, base, ipython):
        pip(base, "install", "--no-compile", f"ipython=={ipython}")
        assert re.search(r"Cell 2:2 .*50 MB", python(base, "-c", CELLS))


@pytest.mark.parametrize("versions", ["newest", pytest.param("oldest", marks=pytest.mark.long)])
def test_with_all_extras_every_module_imports_and_the_server_answers(tmp_path, versions):
    every = [each for name in extras.PACKAGES for each in PROJECT["optional-dependencies"][name]]
    installed = install(tmp_path, "[all]", every if versions == "oldest" else ())
    python(installed, "-c", IMPORT_ALL)
    installed.assert_profiles(natively=True)
    assert "result" in answer_of_server(installed, "heatline.server.openProfile", str(tmp_path / "out.heatline"))
    python(installed, "-c", "from heatline import extras; [extras.require(name, 'it') for name in extras.PACKAGES]")


def test_each_extra_is_checked_for_its_own_packages_and_versions():
    def oldest(extra):
        found = {}
        for requirement in PROJECT["optional-dependencies"][extra]:
            name, inner, version = re.match(r"([\w-]+)(?:\[(.*)\])?(?:>=([\d.]+))?", requirement).groups()
            for other in inner.split(",") if name == "heatline" else ():
                found |= oldest(other)
            found |= {name: version.removesuffix(".0.0")} if version else {}
        return found

    for extra, packages in extras.PACKAGES.items():
        assert oldest(extra) == {name: version for name, version in packages.items() if name != "socksio"}
    assert oldest("all") == {name: version for extra in extras.PACKAGES for name, version in oldest(extra).items()}


def test_an_older_package_of_the_programs_own_does_not_pass_for_the_extra(tmp_path, monkeypatch):
    extras.require("traces", "it")
    (tmp_path / "protobuf-3.20.3.dist-info").mkdir()
    (tmp_path / "protobuf-3.20.3.dist-info/METADATA").write_text("Name: protobuf\nVersion: 3.20.3\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(HeatlineError, match=r"protobuf 5 or newer.*heatline\[traces\]"):
        extras.require("traces", "it")
