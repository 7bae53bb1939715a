"""The program's own interval timers and handlers are left alone."""

import signal
import time

for timer, number in (
    (signal.ITIMER_REAL, signal.SIGALRM),
    (signal.ITIMER_VIRTUAL, signal.SIGVTALRM),
    (signal.ITIMER_PROF, signal.SIGPROF),
):
    ticks = []
    print(number.name, signal.signal(number, lambda *_: ticks.append(1)), signal.getitimer(timer))
    signal.setitimer(timer, 0.05)
    end = time.thread_time() + 0.4
    while time.thread_time() < end:
        sum(range(10_000))
    print(len(ticks))
print(signal.pthread_sigmask(signal.SIG_BLOCK, []))
