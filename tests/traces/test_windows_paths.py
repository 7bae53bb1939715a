"""PyTorch on Windows wrote paths into its JSON without escaping their backslashes."""

import gzip
import json

import pytest

from heatline.traces import inputs
from support.traces import findings, launch, report, save, span

PATHS = [
    r"models\vit.py",
    r"models\train.py",
    r"torch\nn\functional.py",
    r"a\b\f\n\r\t.py",
    r"lib\utils\new.py",
    r"C:\Users\Zoë\my project\run.py",
    r"\\server\share\job.py",
    r"\\nas\runs\train.py",
    r"data\ucf101\reader.py",
]
LAYOUTS = {
    "one line": json.dumps,
    "a line each": lambda trace: json.dumps(trace).replace('}, {"ph"', '},\n{"ph"'),
    "indented": lambda trace: json.dumps(trace, indent=2).replace("\n", "\r\n"),
}


def steps(count=20, frame="PATH(3): forward", **args):
    return [
        event
        for n in range(count)
        for event in (
            *launch(n, 200 * n + 5, 200 * n + 20, 100),
            span(frame, 200 * n, 60, cat="python_function", **args),
        )
    ]


def unescaped(events, text, layout=json.dumps, **top_level):
    return layout({**top_level, "traceEvents": events}).replace("PATH", text)


def frames(found):
    assert found["warnings"] == []
    return [(row["place"]["file"], row["device_us"]) for row in found["frames"]]


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("path", PATHS)
def test_a_frame_keeps_its_path_whether_or_not_that_was_escaped(tmp_path, path, layout):
    raw = unescaped(steps(), path, layout)
    sound = layout({"traceEvents": steps(frame=f"{path}(3): forward")})
    for content in (raw, gzip.compress(raw.encode()), sound):
        assert frames(report(save(tmp_path / "t", content))) == [(path, 2000)]


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("text", ["C:\\Users\\a.py(1): f;C:\\new\\b.py(2): g", "C:\\logs\\", "logs\\", "runs\\new\\"])
@pytest.mark.parametrize("args", [{"Call stack": "PATH"}, {"Call stack": "PATH", "id": 1}, {"files": ["PATH", "PATH"]}])
def test_paths_in_arguments_and_at_the_top_lose_no_event(tmp_path, text, layout, args):
    events = steps(frame="job.py(3): f", **args)
    for trace in {"traceEvents": events}, {"folder": "PATH", "traceEvents": events, "traceName": "PATH"}:
        content = layout(trace).replace("PATH", text)
        found = report(save(tmp_path / "t", content))
        assert (frames(found), found["host_event_count"]) == ([("job.py", 2000)], 60)


def test_what_looks_like_a_letters_code_is_a_folder_where_other_paths_are_unescaped(tmp_path):
    content = unescaped([*steps(), span("OTHER(1): f", 9000, 5, cat="python_function")], r"sets\ucf101.py")
    assert frames(report(save(tmp_path / "t", content.replace("OTHER", r"x\y.py")))) == [(r"sets\ucf101.py", 2000)]


@pytest.mark.parametrize("size", [1, 7, 50, 333])
@pytest.mark.parametrize("path", [r"models\vit.py", r"models\train.py", None])
def test_sound_escapes_stay_wherever_the_pieces_end(tmp_path, monkeypatch, size, path):
    monkeypatch.setattr(inputs, "_CHUNK_BYTES", size)
    names = ["two\nlines", "tab\there", 'say "a", "b"', '{"key": "value"}', "end\\", "Zoë", '["x"]', "a\\train"]
    events = steps(3, folder="FOLDER") + [span(name, 1000 + 10 * n, 5, cat="cpu_op") for n, name in enumerate(names)]
    content = unescaped(events, path or "job.py").replace("FOLDER", "logs\\" if path else "logs")
    found = report(save(tmp_path / "t", content))
    assert frames(found) == [(path or "job.py", 300)]
    assert {row["type"] for row in found["host_ops"]} == {*names, "aten::add", "cudaLaunchKernel"}


def test_a_quote_beside_an_unescaped_path_harms_no_other_event(tmp_path):
    content = unescaped([span('open "PATH" now', 9000, 5, cat="cpu_op"), *steps(frame="job.py(3): f")], r"x\y")
    found = report(save(tmp_path / "t", content))
    assert frames(found) == [("job.py", 2000)]
    assert r'open "x\y" now' in {row["type"] for row in found["host_ops"]}


def test_such_frames_lead_to_the_users_code_and_feed_the_rules(tmp_path):
    save(tmp_path / "code" / "models" / "train.py", "\n\ndef forward():\n    pass\n")
    path = save(tmp_path / "t", unescaped(steps(), r"C:\Users\me\models\train.py"))
    (row,) = report(path, roots=[str(tmp_path / "code")])["sources"]
    assert (row["place"]["function"], row["device_us"]) == ("forward", 2000)
    compiles = unescaped(steps(frame="PATH(9): compile_inner"), r"torch\_dynamo\convert_frame.py")
    assert findings(save(tmp_path / "t", compiles))["repeated-compilation"]["count"] == 20
