"""The main functions for probes whose calls race, or outlast a fault. A script gets one of them, with those that it calls."""


def both(targets: List[str]) -> List[Process]:
    a, b = Process("a", targets[0]), Process("b", targets[1])
    # A gateway to an object store hides a new file until it is closed.
    a.call("os.close(os.open('lock', os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666))")
    a.call("fd = os.open('lock', os.O_RDWR)")
    b.call("fd = os.open('lock', os.O_RDWR)")
    return [a, b]


def together(a: Process, b: Process, code: str) -> list:
    a.start(code)
    b.start(code)
    a.wait(600), b.wait(600)
    return [a.show(), b.show()]


def count_under_the_lock(targets: List[str]) -> None:
    """Each host has a process that waits for the lock and two that poll, so that an unlock can meet two waiters."""
    waiters = both(targets)
    pollers = [Process(waiter.name + str(n), waiter.target) for waiter in waiters for n in (2, 3)]
    for poller in pollers:
        poller.call("fd = os.open('lock', os.O_RDWR)")
    done = 0
    for _ in rounds(lambda: done):
        for process in waiters + pollers:
            process.start("increment(fd, 100, %r)" % (process in waiters))
        for process in waiters + pollers:
            if process.wait(600) and process.show() != "ok":
                judge("every loop to end", process.result, False)
        done += 600
        # Without the lock, even a sound NFS client may read its own cache while the writers have the file open.
        total = int(waiters[1].call("sum_counters([fd])"))
        waiters[1].call("unlock(fd)")
        if total != done:
            judge("%d, the number of increments that were made under the lock" % done, total, False)
    judge("no increment to be lost", "all %d" % done, True)


def rounds(done: Callable[[], int]) -> Iterator[int]:
    """Numbers the rounds of a race, until it has made enough trials. Only the calls of the first round are shown."""
    deadline, number = time.monotonic() + SECONDS, 0
    while number == 0 or done() < FEWEST or done() < ENOUGH and time.monotonic() < deadline:
        yield number
        number, Process.quiet = number + 1, True


def open_new_files(a: Process, b: Process, count: int) -> None:
    """Moves both processes to a new directory, in which each has the same files open as fds."""
    new = uuid.uuid4().hex[:8]
    for process, flags in (a, "os.O_RDWR | os.O_CREAT"), (b, "os.O_RDWR"):
        process.call("[os.close(fd) for fd in globals().pop('fds', [])] and None")
        path = os.path.join(directory(process.target), new)
        if process is a:
            process.call("os.mkdir(%r, 0o777)" % path)
        process.call("os.chdir(%r)" % path, patience=70)
        process.call("fds = open_all(%d, %s)" % (count, flags), patience=70)


def hand_locks_over(targets: List[str]) -> None:
    a, b = both(targets)
    turns, done = {False: 3, True: 3}, 0
    for number in rounds(lambda: done):
        wait, began = number % 2 == 1, time.monotonic()
        open_new_files(a, b, 3)
        a.call("lock(fds[0])")
        b.call("lock(fds[1])")
        a.start("chase(fds, 0, %d, %r)" % (turns[wait], wait))
        b.start("chase(fds, 1, %d, %r)" % (turns[wait], wait))
        a.wait(600), b.wait(600)
        ended = [a.show(), b.show()]
        if ended != ["ok", "ok"]:
            judge("each unlock to let the other host in within 70 s", ended, False)
        total = int(b.call("sum_counters(fds)"))
        if total != 2 * turns[wait]:
            judge("%d, the number of increments that were made under the locks" % (2 * turns[wait]), total, False)
        done += total
        if time.monotonic() - began < 0.5:
            turns[wait] *= 2
    judge("each unlock to pass the lock and its counter on", "%d sound hand-overs" % done, True)


def contest(holder: Process, contender: Process) -> Process:
    """Has the holder take three locks, and returns a process that waits for one of them on the contender's host."""
    waiter = Process(contender.name + "2", contender.target)
    awaited, exclusive, shared = (holder.name + "-" + name for name in ("awaited", "exclusive", "shared"))
    for name in awaited, exclusive:
        holder.call("lock(os.open(%r, os.O_RDWR | os.O_CREAT, 0o666))" % name)
    for reader in range(12):
        holder.call("lock(os.open(%r, os.O_RDWR | os.O_CREAT, 0o666), shared=True)" % shared, may_fail=reader > 0)
    contender.call("path = %r" % exclusive)
    contender.call("exclusive = os.open(path, os.O_RDWR)", patience=70)
    contender.call("shared = os.open(%r, os.O_RDWR)" % shared, patience=70)
    waiter.call("fd = os.open(%r, os.O_RDWR)" % awaited, patience=70)
    waiter.start("lock(fd, wait=True)")
    return waiter


def try_a_held_lock(targets: List[str]) -> None:
    a, b = both(targets)
    waiters = [contest(a, b), contest(b, a)]
    other_calls = [
        "None", "os.close(os.open(path, os.O_RDWR))", "try_anew(path)", "unlock(exclusive)",
        "statx(exclusive, '', True) and None", "os.pread(exclusive, 8, 0)", "os.pwrite(exclusive, b'standby ', 0)",
        "os.fsync(exclusive)", "os.utime(path, (time.time(), time.time()))", "os.ftruncate(exclusive, 0)",
        "query(exclusive)", "try_an_upgrade(shared)",
    ]
    done = 0
    for number in rounds(lambda: done):
        tries = 3 * min(2 ** number, 100)
        for other in other_calls:
            for contender in b, a:
                granted = contender.call(other, may_fail=True) == "granted"
                if granted or contender.call("wins(%d, lambda n: try_held(n, exclusive, shared))" % tries):
                    judge("every try to be refused", "%s got a held lock after %s" % (contender.name, other), False)
                done += tries
    ended = [waiter.wait(0) for waiter in waiters]
    if ended != ["waiting", "waiting"]:
        judge("both waiters to go on waiting", ended, False)
    judge("every try to be refused", "%d refusals" % done, True)


def race_for_names(targets: List[str]) -> None:
    a, b = both(targets)
    for_locks, count, done = "fds" in ATTEMPT, 100, 0
    for number in rounds(lambda: done):
        open_new_files(a, b, count if for_locks else 0)
        for process in a, b:
            process.call("shared = %r" % (process is b and number % 4 == 3))
            if "mine" in ATTEMPT:
                process.call("mine = make_files(%r, %d)" % (process.name, count))
        pause = (0.002, 0, 0.0002)[number % 3]
        won = together(a, b, "wins(%d, lambda n: %s, %g, %r)" % (count, ATTEMPT, pause, ONLY_EEXIST))
        if not all(map(succeeded, won)):
            judge("each try to succeed or to be refused" + " with EEXIST" * ONLY_EEXIST, won, False)
        twice = sorted(set(won[0]) & set(won[1]))
        # Two tries for a lock may rightly refuse each other. A name that nobody has must go to one of them.
        never = [] if for_locks else sorted(set(range(count)) - set(won[0] + won[1]))
        if twice or never:
            judge("one winner in each race", "both hosts won %s, and neither won %s" % (twice, never), False)
        done += count
    judge("one winner in each race", "that, in %d races" % done, True)


def hold_many_locks(targets: List[str]) -> None:
    a, b = both(targets)
    if "fds" in ATTEMPT:
        open_new_files(a, b, COUNT)
    try_all = "wins(%d, lambda n: %s)" % (COUNT, ATTEMPT)
    held = a.repeat(try_all, lambda got: not succeeded(got) or len(got) == COUNT, 70, 600)
    if not succeeded(held):
        give_up("a could not take %d locks, which may be the storage's quota" % COUNT)
    if len(held) < COUNT:
        judge("a to get all %d free locks" % COUNT, "it got %d" % len(held), False)
    granted = b.call(try_all, limit=600)
    judge("b to be refused all %d locks that a holds" % COUNT, "%d were granted" % len(granted), not granted)


def read_during_renames(targets: List[str]) -> None:
    a, b = both(targets)
    a.call("replace(0)")
    b.call("held = os.open('file', os.O_RDONLY)")
    expected, done = "every rename to succeed, and every read to find one whole version", 0
    for _ in rounds(lambda: done):
        b.start("read_versions(2)")
        got = [a.call("replace(2)", may_fail=True), b.wait(100) and b.show()]
        if not succeeded(got[0]) or got[1] != "ok":
            judge(expected, got, False)
        done += int(got[0])
    judge(expected, "that, in %d renames" % done, True)


def read_back_a_journal(targets: List[str]) -> None:
    a, b = both(targets)
    a.call("journal = os.open('journal', os.O_RDWR | os.O_CREAT, 0o666)")
    expected, done = "b to read each record that a has synced, within 70 s", 0
    for _ in rounds(lambda: done):
        a.call("write_records(journal, %d, 64, True)" % done)
        got = b.repeat("count_records(%d, 64)" % done, lambda got: got == "64", 70)
        if got != "64":
            judge(expected, "%s of the last 64" % got, False)
        done += 64
    judge(expected, "all %d" % done, True)


def time_syncs(targets: List[str]) -> None:
    longest = together(*both(targets), "longest_sync(fd, 300)")
    judge("every fsync to take under 10 s", longest, all(succeeded(seconds) and seconds < 10 for seconds in longest))


def fault(command: str, request: str) -> None:
    unmended[:] = [UNDO]
    if command:
        subprocess.run(command, shell=True, check=True)
    else:
        input(">>> %s, then press Enter " % request)
    if request == UNDO:
        unmended.clear()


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
    a.call("write_records(journal, 0, 100, %r)" % (not DIRECT))
    fault(options.make, MAKE)
    if ON_SERVER:
        fault(options.undo, UNDO)
    got = b.repeat("count_records(0, 100)", succeeded, 30, options.timeout)
    if not ON_SERVER:
        fault(options.undo, UNDO)
    judge("all 100 records that were acknowledged", got, got == "100")


def start_afresh(cast: dict, targets: List[str], number: int) -> None:
    """Gives the program new files, and processes that have nothing open."""
    for name in sorted({name for row in PROGRAM for name, _, _ in row}):
        if name in cast and cast[name].result == "waiting":
            cast.pop(name).signal("KILL")
        if name not in cast:
            cast[name] = Process(name, targets[ord(name[0]) - ord("a")])
    for n, process in enumerate(cast.values()):
        path = os.path.join(directory(process.target), str(number))
        process.call("os.closerange(3, 64)")
        if n == 0:
            process.call("os.mkdir(%r, 0o777)" % path)
        process.call("os.chdir(%r)" % path, patience=70)
        for name in FILES:
            process.call("os.close(os.open(%r, os.O_RDWR | %d, 0o666))" % (name, os.O_CREAT * (n == 0)), patience=70)


def play_row(cast: dict, row: list, last: bool, number: int) -> list:
    name, code, gave = row[0]
    process = cast[name]
    if code.startswith("SIG"):
        time.sleep(0.05)  # so that a blocking call has begun
        process.signal(code[3:])
        if code == "SIGKILL":
            time.sleep(0.25)
            cast[name] = Process(name, process.target)
            cast[name].call("os.chdir(%r)" % os.path.join(directory(process.target), str(number)))
        return [gave]
    if code == "return":
        process.wait(max(PATIENCE, 0.2) if last else 70)
        return [process.show()]
    if len(row) == 1 and gave != "waiting":
        # A release may take a while to arrive.
        patience = PATIENCE if last else 70 * (gave == "ok")
        return [process.repeat(code, lambda got: got not in ("EAGAIN", "EACCES"), patience, 600)]
    for name, code, _ in row:
        cast[name].start(code)
    if gave == "waiting":
        process.wait(0.02), process.show()
        return [gave]
    return [cast[name].wait(90) and cast[name].show() for name, _, _ in row]


def play_a_program(targets: List[str]) -> None:
    cast, done, whole, Process.waits_are_usual = {}, 0, 0, True
    for number in rounds(lambda: done):
        start_afresh(cast, targets, number)
        done += 1
        for row in PROGRAM:
            last = row is PROGRAM[-1]
            got = play_row(cast, row, last, number)
            if last and EXPECTED == "ok" and len({code for _, code, _ in row}) == 1:
                got.sort(key=succeeded, reverse=True)  # all make one call, so it is wrong whichever of them fails
            # Where calls race, another process may win than in the run. The rest of the program then shows nothing.
            if any(succeeded(result) != succeeded(gave) for result, (_, _, gave) in zip(got, row[:len(row) - last])):
                break
        else:
            whole += 1
            if not fits(got[-1]):
                judge(EXPECTED, "%s, in play %d" % (got[-1], done), False)
    if not whole:
        give_up("the calls before the last never gave what they had given in the run")
    judge(EXPECTED, "that, in %d plays" % whole, True)


def race_two_calls(targets: List[str]) -> None:
    a, b = both(targets)
    count, done = 100, 0
    for _ in rounds(lambda: done):
        open_new_files(a, b, 0)
        for process, (before, _) in zip((a, b), RIVALS):
            process.call("[%s for n in range(%d)] and None" % (before, count))
        for process, (_, racing) in zip((a, b), RIVALS):
            process.start("[n for n in range(%d) if succeeds(lambda n: %s, n)]" % (count, racing))
        a.wait(600), b.wait(600)
        twice = sorted(set(a.show()) & set(b.show()))
        never = sorted(set(range(count)) - set(a.result + b.result)) if ONE_MUST_WIN else []
        if twice or never:
            judge("one winner in each race", "both hosts won %s, and neither won %s" % (twice, never), False)
        done += count
    judge("one winner in each race", "that, in %d races" % done, True)


def append_without_a_lock(targets: List[str]) -> None:
    a, b = both(targets)
    for process in a, b:
        process.call("log = os.open('lock', os.O_WRONLY | os.O_APPEND)")
    together(a, b, "[(os.write(log, b'line\\n'), os.fsync(log)) for _ in range(300)] and os.close(log)")
    time.sleep(2)
    lines = int(b.call("str(get('lock').count(b'line'))"))
    judge("600, the number of lines that were appended", lines, lines == 600)
