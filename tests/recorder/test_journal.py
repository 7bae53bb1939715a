"""Reading journals: damaged ones, and ones that are being written."""

import random
import subprocess

from heatline.agent.journal import reader as journals
from heatline.profiles.costs import ALLOC
from recorder.journal_fuzz import damage, is_accepted, record_sample
from support.running import eventually


def test_a_damaged_journal_is_refused_or_gives_a_sound_profile(tmp_path):
    sample, generator = record_sample(tmp_path), random.Random(1)
    assert is_accepted(sample, tmp_path)
    outcomes = [is_accepted(damage(sample, generator), tmp_path) for _ in range(200)]
    assert True in outcomes and False in outcomes


def test_a_journal_is_whole_at_every_moment_of_its_writing(heatline):
    script = heatline.write("""
        import itertools, select, sys
        for n in itertools.count():
            exec(f"def f{n % 5000}(): bytes(1 << 20)\\nf{n % 5000}()")
            if select.select([sys.stdin], [], [], 0.0002)[0]: break
    """)
    with heatline.start(script, stdin=subprocess.PIPE) as owner:
        path = eventually(lambda: next(heatline.temporary.glob("*/*.journal"), None), "a journal")
        totals, widths = [], set()

        def has_merged_twice():
            try:
                journal = journals.read(path)
            except journals.JournalError:
                assert not totals, "only a journal that is just being created may be refused"
                return False
            totals.append(sum(cell.weight for cell in journal.cells if cell.metric in ALLOC))
            widths.add(journal.bucket_ns)
            return len(widths) > 2

        eventually(has_merged_twice, "buckets merging")
        owner.stdin.close()
    assert totals == sorted(totals) and totals[-1] > totals[0]
