"""A real terminal: a tmux server of the test's own."""

import os
import subprocess
import time

from tests.support import PATIENCE


class Terminal:
    def __init__(self, socket, command, cwd, size=(120, 35), **variables):
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", str(socket)]
        settings = [part for name, value in variables.items() for part in ("-e", f"{name}={value}")]
        shell = f'{command}; echo "exit code $?"; read line'
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", cwd, *settings, shell)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")

    def tmux(self, *args):
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        variables = inherited | {"LANG": "C.UTF-8", "SHELL": "/bin/sh"}
        return subprocess.run(
            [*self._tmux, *map(str, args)], check=True, capture_output=True, env=variables
        ).stdout.decode()

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def sees(self, *texts, without=None):
        deadline = time.monotonic() + PATIENCE
        while True:
            screen = self.screen()
            if all(text in screen for text in texts) and not (without and without in screen):
                return screen
            assert time.monotonic() < deadline, f"never saw {texts}:\n{screen}"
            time.sleep(0.05)
