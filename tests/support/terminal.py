"""An interactive bash in a real pseudo-terminal."""

import contextlib
import os
import pty
import select
import subprocess
import time

import psutil

PROMPT = "<prompt>"
CTRL_C, CTRL_Z = "\x03", "\x1a"


class Terminal:
    def __init__(self, folder, environment):
        self._keyboard, screen = pty.openpty()
        self._unread = self.shown = ""
        self._shell = subprocess.Popen(
            ["bash", "--norc", "--noprofile", "--noediting", "-i", "+o", "history"],
            cwd=folder,
            env={**environment, "PS1": PROMPT, "TERM": "dumb", "LC_ALL": "C.UTF-8"},
            preexec_fn=lambda: os.login_tty(screen),
        )
        os.close(screen)
        self.expect(PROMPT)

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    def expect(self, text):
        """Returns what was shown since the last call, up to that text."""
        deadline = time.monotonic() + 60
        while text not in self._unread:
            assert select.select([self._keyboard], [], [], max(deadline - time.monotonic(), 0))[0], (text, self.shown)
            more = os.read(self._keyboard, 4096).decode(errors="replace")
            self._unread, self.shown = self._unread + more, self.shown + more
        before, _, self._unread = self._unread.partition(text)
        return before

    def enter(self, line):
        """Returns what was shown until the next prompt."""
        self.type(line + "\n")
        return self.expect(PROMPT)

    def has_running_job(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            states = [process.status() for process in psutil.Process(self._shell.pid).children(recursive=True)]
            return os.tcgetpgrp(self._keyboard) != self._shell.pid and psutil.STATUS_STOPPED not in states

    def close(self):
        for process in psutil.Process(self._shell.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._shell.kill()
        self._shell.wait()
        os.close(self._keyboard)
