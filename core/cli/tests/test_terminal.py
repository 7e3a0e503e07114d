"""`dlock run` under a real pseudo-terminal."""

import os
import select
import signal
import sys
import termios

import pytest

from harness.processes import until

COUNTER = """if True:
    import os, signal
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    print("foreground:", os.tcgetpgrp(0) == os.getpgrp(), flush=True)
    print("got", input().upper(), flush=True)
    count = 0
    while signal.sigtimedwait([signal.SIGINT], 1 if count else 30):
        count += 1
    print("interrupts:", count)
"""
ECHO = "sh -c 'echo $((6*7))up; read a; echo got-$a'"


class Terminal:
    def __init__(self, dlock, *command):
        self.master, self.slave = os.openpty()
        for end in (self.master, self.slave):
            dlock.callback(os.close, end)
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], self.slave)
        command = ["setsid", "--ctty", *command]
        self.process = dlock.spawn(command, start_new_session=False, **streams)
        self.unread = ""

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, text):
        """Returns what came before `text`."""
        while text not in self.unread:
            assert select.select([self.master], [], [], 30)[0], f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.master, 4096).decode()
        before, _, self.unread = self.unread.partition(text)
        return before


@pytest.fixture
def shell(dlock):
    terminal = Terminal(dlock, "env", "PS1=prompt>", "HISTFILE=", "bash", "--norc", "-i")
    terminal.expect("prompt>")
    return terminal


def test_the_command_reads_the_terminal_and_gets_ctrl_c_once(dlock, server):
    terminal = Terminal(dlock, "dlock", "run", "job", "--", sys.executable, "-S", "-c", COUNTER)
    terminal.expect("foreground: True")
    terminal.type("hello\n")
    terminal.expect("got HELLO")
    terminal.type("\x03")
    terminal.expect("interrupts: 1\r")
    assert terminal.process.wait(30) == 0
    assert server.claims("job") == 0


@pytest.mark.parametrize("redirection", ["", "</dev/null"])
def test_ctrl_c_frees_the_lock_and_ends_the_calling_script(dlock, server, redirection):
    script = f"dlock run job -- sh -c 'echo up; exec sleep 50' {redirection}; echo on"
    terminal = Terminal(dlock, "bash", "-c", script)
    terminal.expect("up")
    terminal.type("\x03")
    assert terminal.process.wait(30) == -signal.SIGINT
    assert server.claims("job") == 0


@pytest.mark.parametrize("pipe", ["", "| cat"])
def test_a_script_gets_its_terminal_back(dlock, pipe):
    script = f"dlock run job -- ./missing; dlock run job -- {ECHO} {pipe}; read b; echo then-$b"
    terminal = Terminal(dlock, "sh", "-c", script)
    terminal.expect("42up")
    terminal.type("one\n")
    terminal.expect("got-one")
    terminal.type("two\n")
    terminal.expect("then-two")


def test_ctrl_z_suspends_the_job_and_fg_resumes_it(shell, server):
    shell.type(f"dlock run --url '{server.url}&ttl=60s' job -- {ECHO}\n")
    shell.expect("42up")
    shell.type("\x1a")
    shell.expect("loses its lock")
    shell.expect("Stopped")
    shell.type("fg; echo code-$?\n")
    shell.expect("got-$a")
    shell.type("one\n")
    shell.expect("got-one")
    shell.expect("code-0")


def test_a_killed_command_leaves_the_terminal_as_it_was(dlock):
    script = "dlock run --max-hold 2s job -- sh -c 'stty -echo; sleep 50'; echo code-$?; read _"
    terminal = Terminal(dlock, "sh", "-c", script)
    terminal.expect("code-76")
    assert termios.tcgetattr(terminal.slave)[3] & termios.ECHO


def test_a_wait_shows_who_is_ahead(dlock, server):
    holder = dlock.hold("--label", "back\x1bup", "job")
    first = dlock.queue(server, "job")
    terminal = Terminal(dlock, "dlock", "run", "job", "--", "true")
    line = terminal.expect("\n")
    assert (
        line.index(f"pid {holder.pid} ")
        < line.index(r"back\u{1b}up")
        < line.index(f"pid {first.pid} ")
    )
    assert f"pid {terminal.process.pid} " not in line
    terminal.type("\x03")
    assert terminal.process.wait(30) == -signal.SIGINT
    until(lambda: server.claims("job") == 2, 3)
