"""Await time under trio, anyio, gevent and plain greenlets."""

import pytest


def test_trio_and_anyio(equipped):
    run = equipped.run("""
        import anyio, trio
        async def child(): await trio.sleep(0.8)  # @trio
        async def main():
            async with trio.open_nursery() as nursery:
                for _ in range(3): nursery.start_soon(child)
        async def portable(): await anyio.sleep(0.5)  # @anyio
        trio.run(main)
        for backend in ("asyncio", "trio"): anyio.run(portable, backend=backend)
    """)
    assert run["trio"]["await_s"] == pytest.approx(2.4, rel=0.2)
    assert run["anyio"]["await_s"] == pytest.approx(1, rel=0.2)


def test_gevent_with_patched_modules(equipped):
    run = equipped.assert_unchanged("""
        from gevent import monkey; monkey.patch_all()
        import gevent, socket, time
        near, far = socket.socketpair()
        def read(): return near.recv(1)  # @read
        def write():
            time.sleep(1)  # @sleep
            far.send(b"x")
        def doomed(): time.sleep(60)  # @killed
        victim, *jobs = map(gevent.spawn, (doomed, read, write))
        gevent.spawn_later(0.5, victim.kill)
        print([job.get() for job in jobs])
        time.sleep(0.5)
    """)
    for label, seconds in {"read": 1, "sleep": 1, "killed": 0.5}.items():
        assert run[label]["await_s"] == pytest.approx(seconds, rel=0.2)


def test_a_greenlet_counts_from_its_first_switch_until_its_thread_ends(equipped):
    run = equipped.assert_unchanged("""
        import greenlet, threading, time
        kept = []
        def child(): greenlet.getcurrent().parent.switch()  # @suspended
        def work():
            kept.append(greenlet.greenlet(child))
            kept[0].switch()
            time.sleep(0.6)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        time.sleep(0.6)
    """)
    assert run["suspended"]["await_s"] == pytest.approx(0.6, rel=0.25)
