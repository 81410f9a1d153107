"""Looks for a fault of a lab filesystem with nothing but Python on the guests a and b, as a second opinion on locktrial.

usage: confirm.py MOUNT CHECK...     (in the directory of lab.sh)
It prints a line for each check: its name, then "sound", or "broken" and what it saw.
"""

import itertools
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Dict, List, Optional

# Runs on a guest. It evaluates each line, and prints the value or the name of the errno.
INTERPRETER = """
import ctypes, errno, os, struct, sys, time
from os import *
from fcntl import *
def raw_pread(fd, size, offset):
    room = ctypes.create_string_buffer(size)
    return ctypes.CDLL(None).pread(fd, room, ctypes.c_long(size), ctypes.c_long(offset)), room.raw
def ofd(fd, _exclusive_try):
    fcntl(fd, F_OFD_SETLK, struct.pack("hhqqi4x", F_WRLCK, SEEK_SET, 0, 0, 0))
def result(function, *args):
    try:
        value = function(*args)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "ok" if value is None else value
for line in sys.stdin:
    print(result(eval, line, globals()), flush=True)
"""

MOUNT = sys.argv[1]
DIRECTORY = f"/mnt/{MOUNT}/confirm-{uuid.uuid4().hex}"
NUMBERS = itertools.count()
LOCKS = ("flock", "lockf")  # Python's lockf is fcntl(F_SETLK)
REFUSED = ("EAGAIN", "EACCES")
PATIENCE = 100  # seconds, which is longer than any takeover in the reference runs


def lab(*words: str) -> None:
    subprocess.run(["./lab.sh", *words], check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)


class Process:
    def __init__(self, guest: str) -> None:
        command = f"cd {DIRECTORY} && exec python3 -c '{INTERPRETER}'"
        self.child = subprocess.Popen(["./lab.sh", "on", guest, command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)

    def __call__(self, code: str) -> str:
        assert self.child.stdin and self.child.stdout
        print(code, file=self.child.stdin)
        answer = self.child.stdout.readline().strip()
        assert answer, f"no answer to {code}"
        return answer

    def must(self, code: str) -> None:
        answer = self(code)
        assert not answer.startswith("E"), f"{code} gave {answer}"


def share(a: Process, b: Process, fd: str = "f") -> None:
    name = f"file{next(NUMBERS)}"
    a.must(f"({fd} := open('{name}', O_RDWR | O_CREAT | O_EXCL))")
    b.must(f"({fd} := open('{name}', O_RDWR))")


def exclusive(a: Process, b: Process) -> Optional[str]:
    """A lock that one host holds is refused to the other."""
    for lock in LOCKS:
        share(a, b)
        a.must(f"{lock}(f, LOCK_EX | LOCK_NB)")
        if b(f"{lock}(f, LOCK_EX | LOCK_NB)") == "ok":
            return f"both hosts got {lock}"
    return None


def other_descriptor(a: Process, b: Process) -> Optional[str]:
    """A flock or an OFD lock stays when a second descriptor on its host is refused, and closed."""
    lost = []
    for lock in ("flock", "ofd"):
        share(a, b)
        a.must(f"{lock}(f, LOCK_EX | LOCK_NB)")
        a.must("(second := open(readlink(f'/proc/self/fd/{f}'), O_RDWR))")
        assert a(f"{lock}(second, LOCK_EX | LOCK_NB)") in REFUSED
        a.must("close(second)")
        if b(f"{lock}(f, LOCK_EX | LOCK_NB)") == "ok":
            lost.append(lock)
    return f"b got the lock with {lost}" if lost else None


def last_reader(a: Process, b: Process) -> Optional[str]:
    """A writer stays out when one of two readers on a host closes the file."""
    neighbour, let_in = Process("a"), []
    for lock in LOCKS:
        share(a, b)
        path = a("readlink(f'/proc/self/fd/{f}')")
        neighbour.must(f"(f := open({path!r}, O_RDWR))")
        for reader in (a, neighbour):
            reader.must(f"{lock}(f, LOCK_SH | LOCK_NB)")
        a.must("close(f)")
        if b(f"{lock}(f, LOCK_EX | LOCK_NB)") == "ok":
            let_in.append(lock)
    neighbour.child.communicate()
    return f"b got a write lock with {let_in}" if let_in else None


def woken_writer(a: Process, b: Process) -> Optional[str]:
    """A writer keeps readers out, after it and a reader on its host were woken by one release."""
    writer, reader = Process("a"), Process("a")
    for turn in range(60):
        share(a, b)
        path = a("readlink(f'/proc/self/fd/{f}')")
        a.must("lockf(f, LOCK_EX, 100)")
        with ThreadPoolExecutor() as pool:
            for process in writer, reader:
                process.must(f"(f := open({path!r}, O_RDWR))")
            writes = pool.submit(writer.must, "lockf(f, LOCK_EX, 100)")
            time.sleep(0.15)
            pool.submit(reader.must, "lockf(f, LOCK_SH, 100), lockf(f, LOCK_UN, 100)")
            time.sleep(0.15)
            a.must("lockf(f, LOCK_UN, 100)")
            writes.result()
            time.sleep(0.1)
            got = b("lockf(f, LOCK_SH | LOCK_NB, 100)")
            writer.must("lockf(f, LOCK_UN, 100)")
        if got == "ok":
            break
    writer.child.communicate()
    reader.child.communicate()
    return f"in turn {turn}, b got a read lock beside the writer" if got == "ok" else None


def coherent(a: Process, b: Process) -> Optional[str]:
    """The next holder of a lock reads what was synced under it, past the old end of the file and then in place."""
    for lock in LOCKS:
        share(a, b)
        for turn, (writer, reader) in enumerate([(a, b), (b, a)] * 10):
            data = b"%04d" % turn * 32
            writer.must(f"{lock}(f, LOCK_EX), pwrite(f, {data!r}, 65472), fsync(f), {lock}(f, LOCK_UN)")
            got = reader(f"({lock}(f, LOCK_EX), raw_pread(f, 128, 65472), {lock}(f, LOCK_UN))[1]")
            if got != str((128, data)):
                return f"under {lock}, in turn {turn}, a pread of 128 bytes gave {got[:24]}"
    return None


def counter(a: Process, b: Process) -> Optional[str]:
    """No increment is lost that two hosts make under a lock, on files that start empty. With three processes, two can wait at once."""
    third, found = Process("a"), None
    for lock, _ in itertools.product(LOCKS, range(10)):
        share(a, b)
        path = a("readlink(f'/proc/self/fd/{f}')")
        third.must(f"(f := open({path!r}, O_RDWR))")
        loop = f"len([({lock}(f, LOCK_EX), pwrite(f, b'%08d' % (int(pread(f, 8, 0) or 0) + 1), 0), fsync(f), {lock}(f, LOCK_UN), time.sleep(0.01)) for _ in range(10)])"
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda process: process.must(loop), (a, b, third)))
        time.sleep(1.5)  # for the attribute caches
        total = max(int(host(f"({lock}(f, LOCK_EX), int(pread(f, 8, 0)), {lock}(f, LOCK_UN))[1]")) for host in (a, b))
        if total != 30:
            found = f"30 increments under {lock} left {total}"
            break
    third.child.communicate()
    return found


def close_to_open(a: Process, b: Process) -> Optional[str]:
    """An open shows what another host wrote before its close."""
    for turn in range(20):
        data = b"%04d" % turn * (turn + 1)
        a.must(f"(f := open('text', O_WRONLY | O_CREAT)), write(f, {data!r}), close(f)")
        got = b("((f := open('text', O_RDONLY)), read(f, 100), close(f))[1]")
        if got != str(data):
            return f"in turn {turn} a new open read {got} in place of {data!r}"
    return None


def together(a: Process, b: Process, code: str) -> List[str]:
    with ThreadPoolExecutor() as pool:
        return sorted(pool.map(lambda host: host(code), [a, b]))


def rename_race(a: Process, b: Process) -> Optional[str]:
    """Of two hosts that rename a file of their own to one name with RENAME_NOREPLACE, one succeeds."""
    for _ in range(300):
        name = f"name{next(NUMBERS)}"
        together(a, b, f"close(open(source := '{name}' + uname().nodename, O_CREAT))")
        if together(a, b, f"ctypes.CDLL(None).renameat2(-100, source.encode(), -100, b'{name}', 1)") == ["0", "0"]:  # AT_FDCWD and the flag
            return f"both hosts made {name}"
    return None


def converted_range(a: Process, b: Process) -> Optional[str]:
    """A write lock that a wider read lock has replaced keeps no reader out."""
    share(a, b)
    a.must("lockf(f, LOCK_EX | LOCK_NB, 0, 7), lockf(f, LOCK_SH | LOCK_NB, 0, 2)")
    got = b("lockf(f, LOCK_SH | LOCK_NB, 0, 1)")
    return None if got == "ok" else f"a reader got {got}"


def hold_both(a: Process, b: Process) -> bool:
    """Has a take a lock of each kind, and tells whether b is then refused."""
    for lock in LOCKS:
        share(a, b, f"{lock}_fd")
        a.must(f"{lock}({lock}_fd, LOCK_EX | LOCK_NB), pwrite({lock}_fd, b'a', 0), fsync({lock}_fd)")
    return all(b(f"{lock}({lock}_fd, LOCK_EX | LOCK_NB)") in REFUSED for lock in LOCKS)


def granted_within(b: Process, seconds: float) -> Dict[str, bool]:
    granted, end = dict.fromkeys(LOCKS, False), time.monotonic() + seconds
    while not all(granted.values()) and time.monotonic() < end:
        granted = {lock: granted[lock] or b(f"{lock}({lock}_fd, LOCK_EX | LOCK_NB)") == "ok" for lock in LOCKS}
        time.sleep(0.5)
    return granted


def server_crash(a: Process, b: Process) -> Optional[str]:
    """A lock outlives a crash of the server, and a write waits for the server to come back."""
    held = hold_both(a, b)
    in_guest = {"ksmbd": "serve-ksmbd", "nfs42": "serve"}
    kind = MOUNT.split("-")[0]
    server = "server" if kind in in_guest else kind
    lab("on", "server", "sync")
    lab("crash", server)
    with ThreadPoolExecutor() as pool:
        meanwhile = pool.submit(a, "(write(journal := open('journal', O_RDWR | O_CREAT), b'a') and fsync(journal))")
        time.sleep(3)
        lab("boot", server)
        if kind in in_guest:
            lab("on", server, "storage", in_guest[kind])
    found = [] if meanwhile.result() == "ok" else [f"a write to a new file during the crash gave {meanwhile.result()}"]
    if not held:
        assert found, "the locks did not exclude before the crash"
    elif any((granted := granted_within(b, 40)).values()):
        found.append(f"b got a's locks: {granted}")
    else:
        got = {a(f"pwrite({lock}_fd, b'a', 0) and fsync({lock}_fd)") for lock in LOCKS} | {b(f"{lock}({lock}_fd, LOCK_EX | LOCK_NB)") for lock in LOCKS}
        if not got <= {"ok", *REFUSED}:
            found.append(f"the holder's writes and the standby's tries gave {sorted(got)}")
    return "; ".join(found) or None


def partition(a: Process, b: Process) -> Optional[str]:
    """The standby gets the locks of a holder that is cut off, which cannot write to those files afterwards."""
    assert hold_both(a, b)
    chains = "; ".join(f"add chain ip confirm {hook} {{ type filter hook {hook} priority 0; }}; add rule ip confirm {hook} tcp {port} != 22 drop"
                       for hook, port in [("input", "dport"), ("output", "sport")])
    lab("on", "a", f"nft 'add table ip confirm; {chains}'")
    try:
        granted = granted_within(b, PATIENCE)
    finally:
        lab("on", "a", "nft delete table ip confirm")
    if not all(granted.values()):
        return f"no takeover in {PATIENCE} s: {granted}"
    for second in range(40):
        for lock in LOCKS:
            if a(f"pwrite({lock}_fd, b'a', 0) and fsync({lock}_fd)") == "ok":
                return f"the old holder wrote and synced the file of its {lock}, in try {second + 1} after the heal"
        time.sleep(1)
    return None


def host_crash(a: Process, b: Process) -> Optional[str]:
    """The standby gets the locks of a holder that has lost its power."""
    assert hold_both(a, b)
    lab("crash", "a")
    granted = granted_within(b, PATIENCE)
    lab("boot", "a")
    lab("mount", MOUNT)
    return None if all(granted.values()) else f"no takeover in {PATIENCE} s: {granted}"


CHECKS: Dict[str, Callable[[Process, Process], Optional[str]]] = {
    check.__name__: check
    for check in [exclusive, other_descriptor, last_reader, woken_writer, coherent, counter, close_to_open, rename_race, converted_range,
                  server_crash, partition, host_crash]
}


def main() -> None:
    lab("on", "a", f"mkdir {DIRECTORY}")
    for name in sys.argv[2:]:
        a, b = Process("a"), Process("b")
        found = CHECKS[name](a, b)
        print(name, "sound" if found is None else f"broken: {found}", flush=True)
        a.child.communicate()
        b.child.communicate()


if __name__ == "__main__":
    main()
