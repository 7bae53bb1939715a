"""A signal handler's exception reaches the program, even if the signal comes just before os.fork()."""

import os
import signal


class Timeout(Exception):
    pass


def ring(*_):
    raise Timeout


signal.signal(signal.SIGALRM, ring)
parent, lost = os.getpid(), 0
for attempt in range(200):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.003 + attempt * 1e-5)
        for _ in range(300):
            if not os.fork():
                os._exit(0)
        lost += 1
    except Timeout:
        pass
    try:
        while True:
            os.wait()
    except ChildProcessError:
        pass
    if lost:
        break
print("timeouts lost:", lost)
