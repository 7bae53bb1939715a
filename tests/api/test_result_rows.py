"""A block's result has the rows that are not lines."""

import json


def test_a_result_has_its_imports_and_a_notebook_shows_them(heatline):
    heatline.write("import time\nend = time.thread_time() + 0.3\nwhile time.thread_time() < end: pass", "slow.py")
    script = heatline.write("""
        import heatline, json
        with heatline.profile() as result:
            import slow
        rows = [*result.lines, *result.packages, *result.unattributed]
        explained = sum(row.cpu_s for row in rows) / result.kernel.cpu_s
        first, page = result.imports[0], result._repr_mimebundle_()["text/html"]
        print(json.dumps([first.name, first.line, first.cpu_s > 0.2, 0.9 < explained < 1.1, "Imports" in page]))
    """)
    done = heatline.run_plainly(script)
    assert json.loads(done.stdout) == ["slow", 3, True, True, True], done.stderr
