// Calls on the files under one directory. The loader says which calls, and where each has its arguments.
#pragma once

// report_32_bit tells of a program whose calls have other numbers and arguments, if it uses a file of the directory.
static __always_inline void report_32_bit(struct registers *registers)
{
	struct file_call *call = new_file_call(SCRATCH_ENTER, PSEUDO_CALL_32_BIT);
	if (call && describe_file(file_of(arg1_of_32_bit(registers)), call))
		emit_file_call(call);
}

static __always_inline void report_copy_from(__u32 fd)
{
	struct file_call *call = new_file_call(SCRATCH_ENTER, PSEUDO_CALL_COPY_FROM);
	if (call && describe_file(file_of(fd), call))
		emit_file_call(call);
}

// Programs can collect their results without a system call, so an iocb is reported when it is submitted.
static __always_inline void report_iocbs(struct file_call *call)
{
	__u64 count = call->arguments[1], *iocbs = (void *)call->arguments[2];
	for (int i = 0; i < MOST_IOCBS && i < count; i++) {
		void *address;
		struct iocb iocb;
		if (bpf_probe_read_user(&address, sizeof(address), iocbs + i) || bpf_probe_read_user(&iocb, sizeof(iocb), address))
			return;
		call->arguments[0] = iocb.opcode;
		call->result = iocb.length;
		if (describe_file(file_of(iocb.descriptor), call))
			emit_file_call(call);
	}
}

SEC("raw_tracepoint/sys_enter")
int enter_file(struct entry *entry)
{
	__u32 number = entry->number;
	if (every_use && is_watched() && is_32_bit(entry->registers)) { // any of its calls may be on the directory
		struct file_call *call = new_file_call(SCRATCH_ENTER, PSEUDO_CALL_32_BIT);
		if (call)
			emit_file_call(call);
		return 0;
	}
	struct layout *layout = bpf_map_lookup_elem(&layouts, &number);
	if (!layout || layout->source == SOURCE_UNWATCHED || !is_watched())
		return 0;
	struct registers registers;
	if (bpf_probe_read_kernel(&registers, sizeof(registers), entry->registers))
		return 0;
	if (is_32_bit(entry->registers)) {
		if (share_magic)
			report_32_bit(&registers);
		return 0;
	}
	enum source source = layout->source;
	__u32 command = registers.arg2;
	bool wanted_command = is_lock_command(command) || (every_use && (command == F_SETLEASE || command == F_NOTIFY));
	if (source == SOURCE_32_BIT || (source == SOURCE_FCNTL && !wanted_command))
		return 0;
	if (every_use && layout->copies)
		report_copy_from(layout->descriptor ? registers.arg1 : registers.arg2);
	struct file_call *call = new_file_call(SCRATCH_ENTER, number);
	if (!call)
		return 0;
	call->arguments[0] = registers.arg1;
	call->arguments[1] = registers.arg2;
	call->arguments[2] = registers.arg3;
	call->arguments[3] = registers.arg4;
	call->arguments[4] = registers.arg5;
	call->arguments[5] = registers.arg6;
	if (source == SOURCE_PROCESS) {
		emit_file_call(call);
		return 0;
	}
	if (source == SOURCE_IOCBS) {
		report_iocbs(call);
		return 0;
	}
	if (source <= SOURCE_FCNTL && !describe_file(file_of(argument(call, layout->descriptor)), call))
		return 0;
	if (source == SOURCE_FCNTL)
		read_lock(&call->lock, call->arguments[2]);
	__u32 thread = bpf_get_current_pid_tgid();
	if (bpf_map_update_elem(&file_calls, &thread, call, BPF_ANY))
		count_lost();
	return 0;
}

SEC("raw_tracepoint/sys_exit")
int exit_file(struct exit *exit)
{
	__u32 thread = bpf_get_current_pid_tgid();
	struct file_call *call = bpf_map_lookup_elem(&file_calls, &thread);
	if (!call)
		return 0;
	struct layout *layout = bpf_map_lookup_elem(&layouts, &call->number);
	if (!layout)
		return 0;
	call->duration = now() - call->start;
	call->result = exit->result;
	bool wanted = true;
	if (layout->source == SOURCE_RESULT && call->result >= 0) {
		if (call->number == NR_OPENAT2) // struct open_how begins with the flags
			bpf_probe_read_user(&call->how_flags, sizeof(call->how_flags), (void *)call->arguments[2]);
		wanted = describe_file(file_of(call->result), call);
	} else if (layout->source > SOURCE_FCNTL && share_magic) {
		if (call->result >= 0)
			call->share_mounted = call->mount_namespace == own_mount_namespace || may_have_share_mounted();
		wanted = report_paths(layout, call);
	} else if (layout->source > SOURCE_FCNTL) {
		wanted = describe_path(layout, call);
	} else if (layout->source == SOURCE_FCNTL && call->lock.type == -1) {
		read_lock(&call->lock, call->arguments[2]); // the call has paged it in
	}
	// In a pid namespace the parent's id is not at hand.
	if (share_magic && !pidns_inode && !call->result && (call->number == NR_FLOCK || call->number == NR_FCNTL))
		describe_heir(call);
	// It is emitted first, so that a reader who looks at the map and then at the ring cannot miss it.
	if (wanted)
		emit_file_call(call);
	bpf_map_delete_elem(&file_calls, &thread);
	return 0;
}

struct fork {
	struct task_struct *parent, *child;
};

SEC("raw_tracepoint/sched_process_fork")
int follow_child(struct fork *fork)
{
	struct task_struct *child = fork->child;
	__u32 process = BPF_CORE_READ(child, tgid);
	if (process == bpf_get_current_pid_tgid() >> 32 || !is_watched())
		return 0;
	if (only_followed && bpf_map_update_elem(&descendants, &process, &(__u8){1}, BPF_ANY))
		count_lost();
	// A child that shares the table of descriptors keeps nothing that its parent closes.
	struct task_struct *parent = fork->parent;
	if (!share_magic || pidns_inode || BPF_CORE_READ(child, files) == BPF_CORE_READ(parent, files))
		return 0;
	struct file_call *call = new_file_call(SCRATCH_EXIT, PSEUDO_CALL_FORK);
	if (!call)
		return 0;
	call->heir = process;
	call->heir_closes_on_exec = true; // it may
	__builtin_memcpy(call->heir_process, call->process, sizeof(call->process));
	emit_file_call(call);
	return 0;
}

// This fires for each thread, and before the process's files are closed: see do_exit in kernel/exit.c.
SEC("raw_tracepoint/sched_process_exit")
int exit_process(void *unused)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	if (BPF_CORE_READ(task, signal, live.counter) || !is_watched())
		return 0;
	__u32 process = bpf_get_current_pid_tgid() >> 32;
	bpf_map_delete_elem(&descendants, &process);
	struct file_call *call = new_file_call(SCRATCH_EXIT, PSEUDO_CALL_EXIT);
	if (call)
		emit_file_call(call);
	return 0;
}

struct completion {
	void *ring;
	struct io_kiocb *request;
};

// From linux/io_uring.h.
enum { IORING_OP_WRITEV = 2, IORING_OP_FSYNC = 3, IORING_OP_WRITE_FIXED = 5, IORING_OP_WRITE = 23, IORING_OP_WRITEV_FIXED = 61 };
enum { IORING_OP_FALLOCATE = 17, IORING_OP_OPENAT = 18, IORING_OP_OPENAT2 = 28, IORING_OP_RENAMEAT = 35 };
enum { IORING_OP_LINKAT = 39, IORING_OP_FTRUNCATE = 55 };

SEC("raw_tracepoint/io_uring_complete")
int complete_io_uring(struct completion *completion)
{
	struct io_kiocb *request = completion->request;
	__u8 opcode = BPF_CORE_READ(request, opcode);
	bool writes = opcode == IORING_OP_WRITEV || opcode == IORING_OP_WRITE_FIXED || opcode == IORING_OP_WRITE || opcode == IORING_OP_WRITEV_FIXED;
	if (share_magic && (opcode == IORING_OP_OPENAT || opcode == IORING_OP_OPENAT2 ||
			    (opcode >= IORING_OP_RENAMEAT && opcode <= IORING_OP_LINKAT))) {
		struct file_call *call = new_file_call(SCRATCH_IO_URING, PSEUDO_CALL_IO_URING_PATH);
		if (call)
			emit_file_call(call);
		return 0;
	}
	if (share_magic && (opcode == IORING_OP_FALLOCATE || opcode == IORING_OP_FTRUNCATE))
		writes = true;
	if ((!writes && opcode != IORING_OP_FSYNC) || !is_watched())
		return 0;
	struct file_call *call = new_file_call(SCRATCH_IO_URING, PSEUDO_CALL_IO_URING);
	if (!call || !describe_file(BPF_CORE_READ(request, file), call))
		return 0;
	call->arguments[0] = writes;
	call->result = BPF_CORE_READ(request, cqe.res);
	emit_file_call(call);
	return 0;
}
