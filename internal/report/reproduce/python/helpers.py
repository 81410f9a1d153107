"""Functions for the hosts' side of a script. A script gets only those that it calls."""


def setlk(fd: int, command: int, kind: int, start: int, length: int) -> str:
    answer = fcntl.fcntl(fd, command, struct.pack("hhqqi4x", kind, os.SEEK_SET, start, length, 0))
    kind, _, start, length, _ = struct.unpack("hhqqi4x", answer)
    if command not in (F_GETLK, F_OFD_GETLK):
        return "ok"
    return "F_UNLCK" if kind == F_UNLCK else "%s %d+%d" % ("F_RDLCK" if kind == F_RDLCK else "F_WRLCK", start, length)


def lockf(fd: int, command: int, start: int, length: int) -> None:
    os.lseek(fd, start, os.SEEK_SET)
    os.lockf(fd, command, length)


def libc(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) < 0:
        raise OSError(ctypes.get_errno(), function)


def statx(fd: int, path: str, force_sync: bool) -> dict:
    found = ctypes.create_string_buffer(256)
    libc("statx", fd, path.encode(), 0x1100 | 0x2000 * force_sync, 0xFFF, found)
    uid, mode, inode, size, *times = struct.unpack_from("20xI4xH2xQQ32xqI20xqI", found)
    return {"uid": uid, "mode": "%o" % (mode & 0o7777), "inode": inode, "size": size, "birth": times[:2], "mtime": times[2:]}


def aligned(data: bytes) -> mmap.mmap:
    block = mmap.mmap(-1, len(data))
    block.write(data)
    return block


def io_submit(fd: int, data: bytes, offset: int) -> None:
    setup, submit, getevents = (206, 209, 208) if os.uname().machine == "x86_64" else (0, 2, 4)
    context, block, event = ctypes.c_ulong(), aligned(data), ctypes.create_string_buffer(32)
    request = ctypes.create_string_buffer(struct.pack("16xH2xIQQq16x", 1, fd, ctypes.addressof(ctypes.c_char.from_buffer(block)), len(data), offset))
    libc("syscall", setup, 1, ctypes.byref(context))
    libc("syscall", submit, context, ctypes.c_long(1), ctypes.byref(ctypes.c_void_p(ctypes.addressof(request))))
    libc("syscall", getevents, context, ctypes.c_long(1), ctypes.c_long(1), event, None)
    written = struct.unpack_from("16xq", event)[0]
    if written < 0:
        raise OSError(-written, "io_submit")


def mapped(fd: int, mappings: dict = {}) -> mmap.mmap:
    return mappings.get(fd) or mappings.setdefault(fd, mmap.mmap(fd, 0))


def increment(fd: int, times: int, wait: bool) -> None:
    for _ in range(times):
        if wait:
            lock(fd, wait=True)
        else:
            while not wins(1, lambda _: lock(fd)):
                time.sleep(0.02)
        os.pwrite(fd, b"%12d" % (int(os.pread(fd, 12, 0) or 0) + 1), 0)
        os.fsync(fd)
        unlock(fd)


def take(fd: int, wait: bool) -> None:
    """Waits or polls for a lock, and gives ETIMEDOUT after 70 s. NFS clients may poll only every 30 s."""
    def time_out(*_: object) -> None:
        raise OSError(errno.ETIMEDOUT, "")
    signal.signal(signal.SIGALRM, time_out)
    signal.alarm(70)
    try:
        while not wins(1, lambda _: lock(fd, wait)):
            time.sleep(0.0001)
    finally:
        signal.alarm(0)


def chase(fds: list, first: int, turns: int, wait: bool) -> None:
    """Locks the next file before it unlocks the last, so that every lock goes to the other host."""
    for n in range(first + 1, first + 1 + turns):
        fd = fds[n % len(fds)]
        take(fd, wait)
        unlock(fds[(n - 1) % len(fds)])
        os.pwrite(fd, b"%12d" % (int(os.pread(fd, 12, 0) or 0) + 1), 0)
        os.fsync(fd)
    unlock(fd)


def sum_counters(fds: list) -> str:
    for fd in fds:
        take(fd, False)
    return str(sum(int(os.pread(fd, 12, 0) or 0) for fd in fds))


def try_held(n: int, exclusive: int, shared: int) -> None:
    lock((exclusive, shared, exclusive)[n % 3], shared=n % 3 == 2)


def try_anew(path: str) -> str:
    fd = os.open(path, os.O_RDWR)
    try:
        lock(fd)
        return "granted"
    finally:
        os.close(fd)


def try_an_upgrade(fd: int) -> str:
    try:
        lock(fd, shared=True)
        lock(fd)
        return "granted"
    finally:
        unlock(fd)


def make_files(stem: str, count: int) -> list:
    names = [stem + str(n) for n in range(count)]
    for name in names:
        put(name, b"")
    return names


def wins(count: int, attempt: object, pause: float = 0, only_eexist: bool = False) -> list:
    """Lists the attempts that succeed. A pause after each lets the other host catch up."""
    won = []
    for n in range(count):
        try:
            attempt(n)
            won.append(n)
            if pause:
                time.sleep(pause * (1 + (n - 1 in won[-2:])))
        except FileExistsError:
            pass
        except (BlockingIOError, PermissionError):
            if only_eexist:
                raise
    return won


def open_all(count: int, flags: int) -> list:
    import resource
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    return [os.open("file%d" % n, flags, 0o666) for n in range(count)]


def put(path: str, data: bytes) -> None:
    with open(path, "wb") as file:
        file.write(data)


def get(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def replace(seconds: float) -> str:
    count, deadline = 0, time.monotonic() + seconds
    while count == 0 or time.monotonic() < deadline:
        put("new", b"%08d" % count * 512)
        os.rename("new", "file")
        count += 1
    return str(count)


def read_versions(seconds: float) -> str:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            data = get("file")
        except OSError as error:
            # NFS may give ESTALE for a version that has just been replaced.
            if error.errno == errno.ESTALE:
                continue
            raise
        if data != data[:8] * 512 or not data:
            return "a torn version"
    return "ok"


def write_records(fd: int, first: int, count: int, sync: bool) -> None:
    for n in range(count):
        os.pwrite(fd, aligned(b"%08d" % (first + n) * 512), n * 4096)
        if sync:
            os.fsync(fd)


def count_records(first: int, count: int) -> str:
    data = get("journal")
    return str(sum(data[n * 4096:][:4096] == b"%08d" % (first + n) * 512 for n in range(count)))


def longest_sync(fd: int, seconds: float) -> float:
    longest, deadline = 0.0, time.monotonic() + seconds
    while time.monotonic() < deadline:
        began = time.monotonic()
        os.pwrite(fd, b"x", 0)
        os.fsync(fd)
        longest = max(longest, time.monotonic() - began)
    return longest


def let_a_signal_interrupt() -> None:
    def interrupt(*_: object) -> None:
        raise OSError(errno.EINTR, "")
    signal.signal(signal.SIGUSR1, interrupt)


def ignore(_: object) -> None:
    pass


def repeated(unit: bytes, size: int) -> mmap.mmap:
    return aligned((unit * size)[:size])


def read(fd: int, size: int, offset: int) -> bytes:
    """Reads into an aligned buffer, since the file may be open for direct I/O."""
    block = mmap.mmap(-1, size)
    os.lseek(fd, offset, os.SEEK_SET)
    return block[:os.readv(fd, [block])]


def load(fd: int, size: int, offset: int) -> bytes:
    with mmap.mmap(fd, offset + size, prot=mmap.PROT_READ) as mapping:
        return mapping[offset:]


def store(fd: int, data: mmap.mmap, offset: int) -> None:
    with mmap.mmap(fd, offset + len(data)) as mapping:
        mapping[offset:] = data[:]
        mapping.flush()


def poll(times: int, attempt: object) -> str:
    return "ok" if wins(times, attempt) else "EAGAIN"


def own(n: int) -> str:
    return "name%d-of-%s-%d" % (n, os.uname().nodename, os.getpid())


def succeeds(attempt: object, n: int) -> bool:
    try:
        attempt(n)
    except OSError:
        return False
    time.sleep(0.0002 * (n % 3))  # so that the other host catches up
    return True


def watch(path: str) -> int:
    fd = ctypes.CDLL(None).inotify_init1(os.O_NONBLOCK)
    libc("inotify_add_watch", fd, path.encode(), 0x100)  # IN_CREATE
    return fd
