"""The main functions for probes whose calls race, or outlast a fault. A script gets one of them, with those that it calls."""


def both(targets: List[str]) -> List[Process]:
    a, b = Process("a", targets[0]), Process("b", targets[1])
    a.call("made = os.open('lock', os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)")
    a.call("fd = os.open('lock', os.O_RDWR)")
    b.call("fd = os.open('lock', os.O_RDWR)")
    return [a, b]


def together(a: Process, b: Process, code: str) -> list:
    a.start(code)
    b.start(code)
    a.wait(600), b.wait(600)
    return [a.show(), b.show()]


def count_under_the_lock(targets: List[str]) -> None:
    a, b = both(targets)
    ended = together(a, b, "increment(fd, 200)")
    if ended != ["ok", "ok"]:
        judge("both loops to end", ended, False)
    time.sleep(2)
    total = int(b.call("get('lock')"))
    judge("400, the number of increments that were made under the lock", total, total == 400)


def try_a_held_lock(targets: List[str]) -> None:
    a, b = both(targets)
    a.call("lock(fd)")
    deadline, granted = time.monotonic() + SECONDS, []
    while not granted and time.monotonic() < deadline:
        granted = b.call("wins(1000, lambda n: (lock(fd), unlock(fd)))")
    judge("every try to be refused", "%d of the last 1000 were granted" % len(granted), not granted)


def race_for_names(targets: List[str]) -> None:
    a, b = both(targets)
    a.call("fds = open_all(500, os.O_RDWR | os.O_CREAT)")
    b.call("fds = open_all(500, os.O_RDWR)")
    together(a, b, "mine = [str(os.getpid()) + os.uname().nodename + str(n) for n in range(500)]")
    together(a, b, "[put(name, b'') for name in mine] and None")
    won = together(a, b, "wins(500, lambda n: %s, 0.002)" % ATTEMPT)
    if not all(map(succeeded, won)):
        judge("each try to succeed or to be refused", won, False)
    twice = sorted(set(won[0]) & set(won[1]))
    # Two tries for a lock may rightly refuse each other. A name that nobody has must go to one of them.
    never = [] if "fds" in ATTEMPT else sorted(set(range(500)) - set(won[0] + won[1]))
    judge("one winner in each of 500 races", "both hosts won %s, and neither won %s" % (twice, never), not twice + never)


def hold_many_locks(targets: List[str]) -> None:
    a, b = both(targets)
    if "fds" in ATTEMPT:
        a.call("fds = open_all(1250, os.O_RDWR | os.O_CREAT)")
        b.call("fds = open_all(1250, os.O_RDWR)")
    held, granted = (set(process.call("wins(1250, lambda n: %s)" % ATTEMPT)) for process in (a, b))
    judge("b to be refused all %d locks that a holds" % len(held), "%d were granted" % len(held & granted), not held & granted)


def read_during_renames(targets: List[str]) -> None:
    a, b = both(targets)
    a.call("replace(1)")
    b.call("held = os.open('file', os.O_RDONLY)")
    b.start("read_versions(10)")
    got = [a.call("replace(100)", may_fail=True), b.wait(100) and b.show()]
    judge("every rename to succeed, and every read to find one whole version", got, got == ["ok", "ok"])


def time_syncs(targets: List[str]) -> None:
    longest = together(*both(targets), "longest_sync(fd, 300)")
    judge("every fsync to take under 10 s", longest, all(succeeded(seconds) and seconds < 10 for seconds in longest))


def fault(command: str, request: str) -> None:
    if command:
        subprocess.run(command, shell=True, check=True)
    else:
        input(">>> %s, then press Enter " % request)


def await_takeover(b: Process) -> bool:
    return succeeded(b.repeat("lock(fd)", succeeded, options.timeout, options.timeout))


def take_over(targets: List[str]) -> None:
    a, b = both(targets)
    a.call("lock(fd)")
    fault(options.make, MAKE)
    took_over = await_takeover(b)
    fault(options.undo, UNDO)
    judge("b to get the lock within %g s" % options.timeout, b.result, took_over)


def write_after_takeover(targets: List[str]) -> None:
    a, b = both(targets)
    a.call("journal = os.open('journal', os.O_RDWR | os.O_CREAT, 0o666)")
    a.call("lock(fd)")
    fault(options.make, MAKE)
    took_over = await_takeover(b)
    fault(options.undo, UNDO)
    if not took_over:
        give_up("b did not get the lock")
    got = a.repeat("os.pwrite(%s, b'late', 0) and os.fsync(%s)" % (WRITTEN, WRITTEN), succeeded, 10, options.timeout)
    judge("the old holder's write to be refused", got, not succeeded(got))


def keep_the_lock(targets: List[str]) -> None:
    a, b = both(targets)
    a.call("lock(fd)")
    before = a.call("statx(fd, '', True)")
    fault(options.make, MAKE)
    time.sleep(2)
    fault(options.undo, UNDO)
    after = a.repeat("statx(fd, '', True)", succeeded, 30, options.timeout)
    if STABLE:
        judge("the same file and times as before: %s" % before, after, after == before)
    got = b.repeat("lock(fd)", succeeded, 30, options.timeout)
    judge("EAGAIN or EACCES, since a still holds the lock", got, got in ("EAGAIN", "EACCES"))


def read_after_the_fault(targets: List[str]) -> None:
    a, b = both(targets)
    a.call("journal = os.open('journal', os.O_RDWR | os.O_CREAT | %s, 0o666)" % ("os.O_DIRECT" if DIRECT else "0"))
    a.call("append_synced(journal, 100, %r)" % (not DIRECT))
    fault(options.make, MAKE)
    if ON_SERVER:
        fault(options.undo, UNDO)
    count = "str(sum(a == b'%08d' % n * 512 for data in [get('journal')] for n in range(100) for a in [data[n * 4096:][:4096]]))"
    got = b.repeat(count, succeeded, 30, options.timeout)
    if not ON_SERVER:
        fault(options.undo, UNDO)
    judge("all 100 records that were acknowledged", got, got == "100")
