"""A daemon that outlives the process that started it, and that any later process can control."""

import json
import os
import signal
import subprocess
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from lab.errors import LabError
from lab.net import is_listening, wait_until


def _birth(pid: int) -> str | None:
    """A live process's start time, which tells it from a later one with the same id."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    state, threads, started = fields[0], fields[17], fields[19]
    # A zombie's other threads may still hold its ports.
    return None if state == "Z" and int(threads) <= 1 else started


def _is_still(pid: int | None) -> bool:
    with suppress(FileNotFoundError, ProcessLookupError):
        stats = [stat.read_text() for stat in Path(f"/proc/{pid}").glob("task/*/stat")]
        return all(stat.rpartition(")")[2].split()[0] in "TtZX" for stat in stats)
    return False


@dataclass(frozen=True)
class Part:
    """Its folder holds how to run it, its log and its process id, and is its working directory."""

    folder: Path

    def define(
        self, command: Sequence[str | Path], address: str, env: Mapping[str, str] | None = None
    ) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        recipe = {"command": [str(word) for word in command], "address": address, "env": env or {}}
        self._recipe.write_text(json.dumps(recipe, indent=2))

    def add_environment(self, env: Mapping[str, str]) -> None:
        """For its next start."""
        recipe = json.loads(self._recipe.read_text())
        self.define(recipe["command"], recipe["address"], recipe["env"] | {**env})

    @contextmanager
    def wrapped(self, prefix: Sequence[str | Path]) -> Iterator[None]:
        """Within the block it starts through that command, which must end by executing it."""
        recipe = json.loads(self._recipe.read_text())
        self.define([*prefix, *recipe["command"]], recipe["address"], recipe["env"])
        try:
            yield
        finally:
            self.define(recipe["command"], recipe["address"], recipe["env"])

    @property
    def name(self) -> str:
        return f"{self.folder.parent.name}/{self.folder.name}"

    @property
    def address(self) -> str:
        return str(json.loads(self._recipe.read_text())["address"])

    @property
    def log(self) -> Path:
        return self.folder / "log"

    @property
    def pid(self) -> int | None:
        """None unless it is running."""
        try:
            pid, birth = (self.folder / "pid").read_text().split()
        except FileNotFoundError:
            return None
        return int(pid) if _birth(int(pid)) == birth else None

    def start(self) -> None:
        """Returns once it listens. A part that is running is left alone."""
        self.spawn()
        self.wait_listening()

    def spawn(self) -> None:
        if self.pid:
            return
        recipe = json.loads(self._recipe.read_text())
        with self.log.open("ab") as log, warnings.catch_warnings():
            # Dropping the handle of a running child is the point here.
            warnings.simplefilter("ignore", ResourceWarning)
            try:
                pid = subprocess.Popen(
                    recipe["command"],
                    cwd=self.folder,
                    env=os.environ | recipe["env"],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                ).pid
            except OSError as error:
                raise LabError(f"cannot start {self.name}: {error}") from error
        (self.folder / "pid").write_text(f"{pid} {_birth(pid)}")

    def wait_listening(self) -> None:
        address = self.address
        self.wait_until(lambda: is_listening(address), f"to listen on {address}")

    def wait_for_log(self, words: str) -> None:
        """A part may answer first and log afterwards."""
        self.wait_until(lambda: words in self.log.read_text(), f"to log '{words}'")

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        """Gives up at once if the part ends, and shows the end of its log on any failure."""
        try:
            wait_until(lambda: not self.pid or condition(), f"{self.name} {what}", timeout=120)
            if not self.pid:
                raise LabError(f"{self.name} has ended")
        except LabError as error:
            tail = self.log.read_text(errors="replace").splitlines()[-20:]
            raise LabError("\n".join([f"{error}; the end of {self.log}:", *tail])) from None

    def kill(self, how: signal.Signals = signal.SIGKILL) -> None:
        """Returns once it has gone."""
        self._send(how)
        wait_until(lambda: not self.pid, f"{self.name} to end")

    def reload(self) -> None:
        """Sends SIGHUP, and returns once the part has logged something about it."""
        size = self.log.stat().st_size
        self._send(signal.SIGHUP)
        self.wait_until(lambda: b"eload" in self.log.read_bytes()[size:], "to reload")

    def memory(self, which: str) -> int:
        """Bytes: VmRSS now, or VmHWM at most."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition(f"{which}:")[2].split()[0]) * 1024

    def pause(self) -> None:
        """Returns once every thread has stopped, which takes a while on a busy machine."""
        self._send(signal.SIGSTOP)
        wait_until(lambda: _is_still(self.pid), f"{self.name} to stop")

    def resume(self) -> None:
        self._send(signal.SIGCONT)

    @property
    def _recipe(self) -> Path:
        return self.folder / "part.json"

    def _send(self, which: signal.Signals) -> None:
        if pid := self.pid:
            with suppress(ProcessLookupError):
                os.killpg(pid, which)
