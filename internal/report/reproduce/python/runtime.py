import argparse, ast, contextlib, os, select, shlex, signal, subprocess, sys, time, uuid
from typing import Callable, Dict, Iterator, List

# What each process runs on its host: it makes each call that it is sent, and answers with the result or the error.
WORKER = r'''
import ctypes, errno, fcntl, mmap, os, signal, struct, sys, time
from fcntl import F_GETLK, F_SETLK, F_SETLKW, F_RDLCK, F_WRLCK, F_UNLCK, LOCK_SH, LOCK_EX, LOCK_NB, LOCK_UN
F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW = 36, 37, 38
#HELPERS
os.umask(0)
for line in sys.stdin:
    name, _, call = line.rpartition(" = ")
    try:
        globals()[name] = result = eval(call)
    except OSError as error:
        result = errno.errorcode[error.errno].replace("EDEADLOCK", "EDEADLK")
    print(repr("ok" if result is None or type(result) is int else result), flush=True)
'''


def on(target: str, command: str) -> List[str]:
    host = target.rpartition(":/")[0].replace("[", "").replace("]", "")
    return shlex.split(options.ssh) + [host, command] if host else ["sh", "-c", command]


def directory(target: str) -> str:
    return os.path.join("/", target.rpartition(":/")[2], scratch)


class Process:
    quiet = waits_are_usual = False

    def __init__(self, name: str, target: str, subdirectory: str = "") -> None:
        self.name, self.target, self.code, self.result, self.stopped = name, target, "", "ok", False
        self.pipe = subprocess.Popen(on(target, "exec python3 -S -c " + shlex.quote(WORKER)), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.start("str(os.getpid())")
        self.pid = self.wait(90)
        processes.append(self)
        if len(processes) == 1:
            self.call("os.mkdir(%r, 0o777)" % directory(target))
        self.call("os.chdir(%r)" % directory(target), patience=70)
        if subdirectory:
            self.call("os.mkdir(%r, 0o777)" % subdirectory, may_fail=True)
            self.call("os.chdir(%r)" % subdirectory, patience=70)

    def start(self, code: str) -> None:
        self.code, self.result = code, "waiting"
        self.pipe.stdin.write(code.encode() + b"\n")
        self.pipe.stdin.flush()

    def wait(self, seconds: float) -> object:
        if self.result == "waiting" and select.select([self.pipe.stdout], [], [], seconds)[0]:
            self.result = ast.literal_eval(self.pipe.stdout.readline().decode() or give_up(self.name + " has ended"))
        return self.result

    def show(self) -> object:
        if not Process.quiet or self.result == "waiting" and not Process.waits_are_usual:
            print("%-4s %s -> %.100s" % (self.name, self.code, self.result), flush=True)
        return self.result

    def repeat(self, code: str, until: Callable[[object], bool], patience: float, limit: float = 90) -> object:
        deadline = time.monotonic() + patience
        while True:
            self.start(code)
            if until(self.wait(limit)) or self.result == "waiting" or time.monotonic() > deadline:
                return self.show()
            time.sleep(0.1)

    def call(self, code: str, may_fail: bool = False, patience: float = 10, limit: float = 90) -> object:
        """Makes a call that leads up to the one under test. A release or a new name may take a while to arrive."""
        result = self.repeat(code, lambda got: may_fail or got not in ("EAGAIN", "EACCES", "ENOENT"), patience, limit)
        return result if may_fail or succeeded(result) else give_up("%s gave %s, and has to succeed" % (code, result))

    def signal(self, name: str) -> None:
        if not Process.quiet:
            print("%-4s gets SIG%s" % (self.name, name), flush=True)
        self.stopped = name == "STOP"
        # A login for each signal would take so long that the next call could not race with it.
        if self.target not in senders:
            senders[self.target] = Process("kill", self.target)
        senders[self.target].start("os.kill(%d, signal.SIG%s)" % (int(self.pid), name))
        if senders[self.target].wait(90) != "ok":
            give_up("%s could not be sent SIG%s" % (self.name, name))


def succeeded(result: object) -> bool:
    return result != "waiting" and not (isinstance(result, str) and result.startswith("E"))


def give_up(why: str) -> None:
    print("COULD NOT TELL:", why)
    sys.exit(3)


def judge(expected: str, got: object, holds: bool) -> None:
    print("\nexpected  %s\ngot       %.200s\n%s" % (expected, got, "PASS" if holds else "FAIL"))
    sys.exit(0 if holds else 1)


#MAIN


parser = argparse.ArgumentParser(description="Exits with 0 if the storage does what is expected, 1 if not, and 3 if it could not tell.")
parser.add_argument("--ssh", default="ssh", help="the ssh command")
parser.add_argument("--make", help="a command that makes the fault, if the script needs one; without it you are asked")
parser.add_argument("--undo", help="a command that undoes it")
parser.add_argument("--timeout", type=float, default=360, help="how many seconds to wait for a takeover")
parser.add_argument("targets", nargs="+", metavar="[USER@]HOST:/DIRECTORY", help="the same shared directory on each host")
options, scratch, processes = parser.parse_args(), "lock-test-" + uuid.uuid4().hex[:8], []
if len(options.targets) < HOSTS:
    parser.error("name the directory on %d hosts" % HOSTS)
senders: Dict[str, Process] = {}  # of signals, by target
unmended: List[str] = []  # says how to undo a fault that is in place
stop_signals = signal.SIGHUP, signal.SIGINT, signal.SIGTERM
for number in stop_signals:
    signal.signal(number, lambda *_: give_up("it was told to stop"))
try:
    main(options.targets)
except Exception as error:  # Python's own exit status for this is 1, which would blame the storage
    give_up(repr(error))
finally:
    for number in stop_signals:
        signal.signal(number, signal.SIG_IGN)
    if unmended and (not options.undo or subprocess.run(options.undo, shell=True).returncode != 0):
        print("THE FAULT MAY STILL BE IN PLACE:", unmended[0], flush=True)
    for process in processes:
        if (process.result == "waiting" or process.stopped) and process.pipe.poll() is None:
            subprocess.Popen(on(process.target, "kill -KILL %d" % int(process.pid)), stderr=subprocess.DEVNULL)
        with contextlib.suppress(BrokenPipeError):  # the signal may have ended it too
            process.pipe.stdin.close()
    deadline = time.monotonic() + 1
    while time.monotonic() < deadline and any(process.pipe.poll() is None for process in processes):
        time.sleep(0.01)
    if processes:
        # On NFS and SMB a file goes only once every host has closed it.
        remove = "for i in 1 2 3 4; do rm -rf %s && break; sleep 1; done 2>/dev/null"
        subprocess.run(on(processes[-1].target, remove % shlex.quote(directory(processes[-1].target))))
