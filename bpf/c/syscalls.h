// Lock and sync calls. Two raw tracepoints need no tracefs and detach at once, where each of the
// eight syscalls:* events would wait for RCU grace periods.
#pragma once

enum syscall {
	SYSCALL_FLOCK,
	SYSCALL_FCNTL,
	SYSCALL_FSYNC,
	SYSCALL_FDATASYNC,
	SYSCALL_UNTIMED,   // this and the rest only tell whose requests the thread sends
	SYSCALL_FSTATFS,   // always asks the server, which shows the mount's channel
	SYSCALL_ELSEWHERE, // a lock call on another mount
};

struct call {
	enum kind kind;
	enum syscall syscall;
	__u64 start, duration;
	__u32 pid, command;
	__s64 result;
	// The rest is filled only when watching a mount.
	__u64 inode, lock_address;
	struct flock lock, found;
	__u8 process[16], file[64];
};

// A histogram has 128 buckets for each power of two, up to 2^47 ns (39 hours).
enum histogram { HISTOGRAM_PRECISION = 7, HISTOGRAM_BUCKETS = 41 << HISTOGRAM_PRECISION };

struct buckets {
	__u64 counts[HISTOGRAM_BUCKETS];
};

struct totals {
	__u64 sum, max;
};

MAP(calls, HASH, __u32, struct call, 4096); // in progress, by thread
MAP(histograms, ARRAY, __u32, struct buckets, SYSCALL_UNTIMED);
MAP(totals, PERCPU_ARRAY, __u32, struct totals, SYSCALL_UNTIMED);
MAP(lockers, LRU_HASH, __u32, __u8, 1024); // processes that have locked a file on the mount

struct entry {
	struct registers *registers;
	long number;
};

static __always_inline enum syscall syscall_of(long number)
{
	switch (number) {
	case NR_FLOCK: return SYSCALL_FLOCK;
	case NR_FCNTL: return SYSCALL_FCNTL;
	case NR_FSYNC: return SYSCALL_FSYNC;
	case NR_FDATASYNC: return SYSCALL_FDATASYNC;
	case NR_FSTATFS: return SYSCALL_FSTATFS;
	}
	return SYSCALL_UNTIMED;
}

// read_arguments returns the call's file descriptor, or -1 if it is not a call that we trace.
static __always_inline int read_arguments(struct entry *entry, struct call *call)
{
	// All the registers would take half of the stack on arm64.
	struct registers *registers = entry->registers;
	if (is_32_bit(registers))
		return -1; // a 32-bit process numbers its calls differently
	__u32 command = REGISTER(registers, arg2);
	if (call->syscall == SYSCALL_FCNTL) {
		if (!is_lock_command(command))
			return -1;
		call->lock_address = REGISTER(registers, arg3);
	}
	if (call->syscall <= SYSCALL_FCNTL)
		call->command = command;
	return REGISTER(registers, arg1);
}

static __always_inline void begin_call(struct call *call)
{
	__u32 thread = bpf_get_current_pid_tgid();
	call->start = now();
	if (bpf_map_update_elem(&calls, &thread, call, BPF_ANY))
		count_lost();
}

// This program has no relocations, so a run does not wait for vmlinux's BTF to be parsed.
SEC("raw_tracepoint/sys_enter")
int enter_worker(struct entry *entry)
{
	enum syscall syscall = syscall_of(entry->number);
	if (syscall >= SYSCALL_UNTIMED)
		return 0;
	__u32 pid = current_pid();
	if (!is_wanted(pid))
		return 0;
	struct call call = {.syscall = syscall, .pid = pid};
	if (read_arguments(entry, &call) >= 0)
		begin_call(&call);
	return 0;
}

static __always_inline struct file *file_of_task(struct task_struct *task, __u32 fd)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;
	if (fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd);
	return file;
}

static __always_inline struct file *file_of(__u32 fd) { return file_of_task((void *)bpf_get_current_task(), fd); }

static __always_inline void read_lock(struct flock *lock, __u64 address)
{
	if (bpf_probe_read_user(lock, sizeof(*lock), (void *)address))
		lock->type = -1;
}

// is_under_directory says yes to a file that lies too deep to tell.
static __always_inline bool is_under_directory(struct dentry *dentry)
{
#pragma nounroll
	for (int depth = 0; depth < MOST_DEPTH && BPF_CORE_READ(dentry, d_inode, i_ino) != directory_inode; depth++) {
		struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
		if (parent == dentry)
			return false;
		dentry = parent;
	}
	return true;
}

SEC("raw_tracepoint/sys_enter")
int enter_mount(struct entry *entry)
{
	enum syscall syscall = syscall_of(entry->number);
	if (syscall == SYSCALL_UNTIMED)
		return 0;
	struct call call = {.syscall = syscall, .pid = current_pid()};
	if (syscall != SYSCALL_FSTATFS && !is_wanted(call.pid))
		return 0;
	struct file *file = file_of(read_arguments(entry, &call));
	if (!file)
		return 0;
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	bool through_nlm = uses_nlm && syscall <= SYSCALL_FCNTL;
	__u32 process = bpf_get_current_pid_tgid() >> 32;
	if (BPF_CORE_READ(inode, i_sb, s_dev) != mount_device) {
		call.syscall = SYSCALL_ELSEWHERE;
		if (through_nlm && bpf_map_lookup_elem(&lockers, &process))
			begin_call(&call);
		return 0;
	}
	if (only_directory && !is_under_directory(BPF_CORE_READ(file, f_path.dentry)))
		return 0;
	if (through_nlm)
		bpf_map_update_elem(&lockers, &process, &(__u8){1}, BPF_ANY);
	if (syscall == SYSCALL_FCNTL)
		read_lock(&call.lock, call.lock_address);
	call.inode = BPF_CORE_READ(inode, i_ino);
	bpf_probe_read_kernel_str(call.file, sizeof(call.file), BPF_CORE_READ(file, f_path.dentry, d_name.name));
	bpf_get_current_comm(call.process, sizeof(call.process));
	begin_call(&call);
	return 0;
}

// bucket_of has no branches, which keeps the verifier's work small.
static __always_inline __u64 bucket_of(__u64 duration)
{
	__u64 shift = 0;
#pragma unroll
	for (int step = 32; step; step /= 2) {
		__u64 rest = duration >> HISTOGRAM_PRECISION >> shift >> step;
		barrier_var(rest);
		__u64 negated = -rest;
		barrier_var(negated);
		shift += (negated >> 63) * step;
	}
	return (shift << HISTOGRAM_PRECISION) + (duration >> shift);
}

static __always_inline void record(__u32 syscall, __u64 duration)
{
	struct buckets *buckets = bpf_map_lookup_elem(&histograms, &syscall);
	struct totals *total = bpf_map_lookup_elem(&totals, &syscall);
	if (!buckets || !total)
		return;
	total->sum += duration;
	if (duration > total->max)
		total->max = duration;
	__u64 bucket = bucket_of(duration);
	if (bucket >= HISTOGRAM_BUCKETS)
		bucket = HISTOGRAM_BUCKETS - 1;
	__sync_fetch_and_add(&buckets->counts[bucket], 1);
}

static __always_inline void report(struct call *call)
{
	// A flood of calls leaves room for RPCs and lost locks, which are not summed up in the kernel.
	if (bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > bpf_ringbuf_query(&events, BPF_RB_RING_SIZE) / 4 * 3) {
		count_lost();
		return;
	}
	if (call->syscall == SYSCALL_FCNTL && (call->command == F_GETLK || call->command == F_OFD_GETLK))
		read_lock(&call->found, call->lock_address);
	emit(call, sizeof(*call));
}

struct exit {
	struct registers *registers;
	long result;
};

SEC("raw_tracepoint/sys_exit")
int exit_call(struct exit *exit)
{
	__u32 thread = bpf_get_current_pid_tgid();
	struct call *call = bpf_map_lookup_elem(&calls, &thread);
	if (!call)
		return 0;
	if (call->syscall < SYSCALL_UNTIMED) {
		call->duration = now() - call->start;
		call->result = exit->result;
		record(call->syscall, call->duration);
		if (whole_mount && call->duration >= slower_than)
			report(call);
	}
	bpf_map_delete_elem(&calls, &thread);
	return 0;
}
