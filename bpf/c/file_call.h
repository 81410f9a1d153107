// The event for a call on a file, and how it finds the file under one directory.
#pragma once

// A source says how a call names its file.
enum source {
	SOURCE_UNWATCHED,
	SOURCE_DESCRIPTOR,
	SOURCE_FCNTL,
	SOURCE_PATH,
	SOURCE_SOCKET, // the path in a struct sockaddr_un
	SOURCE_RESULT, // the descriptor that the call returns, or its path if it fails
	SOURCE_IOCBS,
	SOURCE_PROCESS, // it may close any descriptor
	SOURCE_32_BIT,  // the number is watched only for what it means to a 32-bit program
};

struct layout {
	enum source source;
	__s16 descriptor, path; // the numbers of the arguments. A descriptor of -1 is the working directory
	bool renames;           // the old name is in the first arguments, in the same form
	bool copies;            // it also reads a file, whose descriptor is the other of the first arguments
};

// These events are no system calls, and take numbers that none has.
enum pseudo_call {
	PSEUDO_CALL_EXIT = 512,
	PSEUDO_CALL_IO_URING,
	PSEUDO_CALL_IO_URING_PATH,
	PSEUDO_CALL_32_BIT,
	PSEUDO_CALL_OUTSIDE,
	PSEUDO_CALL_COPY_FROM,
	PSEUDO_CALL_FORK,
	PSEUDO_CALL_LOCK_OUTSIDE,
};

enum { MOST_NAMES = 512, LONGEST_NAME = 256, MOST_IOCBS = 16, MOST_MOUNT_STEPS = 256 };

struct file_call {
	enum kind kind;
	__u32 number, pid;
	bool inside, created;
	__u16 mode;
	__u64 start, duration;
	__s64 result;
	__u8 process[16];
	__u64 arguments[6];
	__u64 description, inode;
	__s64 position, size;
	__u32 open_flags, names_length;
	__u32 device, mount_id, mount_namespace, how_flags;
	__u32 heir; // the parent, if it has the description that was locked; or the child of a fork
	bool heir_closes_on_exec, share_mounted;
	__u8 heir_process[16];
	struct flock lock;
	__u8 mount_source[LONGEST_NAME];
	__u8 path[LONGEST_NAME];
	__u8 names[MOST_NAMES + LONGEST_NAME]; // from the file up to the directory, each with its NUL
};

// A file_call is too large for the stack. One program can interrupt another, so each has its own.
enum scratch { SCRATCH_ENTER, SCRATCH_EXIT, SCRATCH_IO_URING, SCRATCHES };

MAP(layouts, ARRAY, __u32, struct layout, PSEUDO_CALL_EXIT);
MAP(scratches, PERCPU_ARRAY, __u32, struct file_call, SCRATCHES);
MAP(file_calls, HASH, __u32, struct file_call, 2048); // in progress, by thread
MAP(descendants, HASH, __u32, __u8, 16384);           // of followed processes, by their ids in the initial namespace

struct outside_key {
	__u32 mount_id, device;
	__u32 pid, inode; // only for a lock, and the pid also for another protocol
};

MAP(outside_reports, LRU_HASH, struct outside_key, __u64, 1024); // when each was last reported

static __always_inline bool is_watched(void)
{
	__u32 process = bpf_get_current_pid_tgid() >> 32;
	return is_wanted(current_pid()) || bpf_map_lookup_elem(&descendants, &process);
}

static __always_inline struct file_call *new_file_call(__u32 scratch, __u32 number)
{
	struct file_call *call = bpf_map_lookup_elem(&scratches, &scratch);
	if (!call)
		return NULL;
	__builtin_memset(call, 0, __builtin_offsetof(struct file_call, mount_source) + 1);
	call->path[0] = 0;
	call->kind = KIND_FILE_CALL;
	call->number = number;
	call->pid = current_pid();
	call->start = now();
	if (share_magic)
		call->mount_namespace = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), nsproxy, mnt_ns, ns.inum);
	// A JVM gives each of its threads another name.
	BPF_CORE_READ_STR_INTO(&call->process, (struct task_struct *)bpf_get_current_task(), group_leader, comm);
	return call;
}

static __always_inline void emit_file_call(struct file_call *call)
{
	emit(call, __builtin_offsetof(struct file_call, names) + (call->names_length & (MOST_NAMES - 1)));
}

static __always_inline void add_name(struct dentry *dentry, struct file_call *call)
{
	// The length stays in the map's value, where the verifier does not follow each one that it could have.
	volatile __u32 *length = &call->names_length;
	*length += bpf_probe_read_kernel_str(call->names + (*length & (MOST_NAMES - 1)), LONGEST_NAME,
					     BPF_CORE_READ(dentry, d_name.name));
}

static __always_inline struct mount *mount_of(struct vfsmount *inner)
{
	return (void *)inner - __builtin_preserve_field_info(((struct mount *)0)->mnt, BPF_FIELD_BYTE_OFFSET);
}

static __always_inline bool may_be_share(struct super_block *filesystem)
{
	return BPF_CORE_READ(filesystem, s_dev) == mount_device ||
	       (share_magic && BPF_CORE_READ(filesystem, s_magic) == share_magic);
}

// locate notes the way from a dentry up to the directory, and says whether there is one.
static __always_inline bool locate(struct dentry *dentry, struct file_call *call)
{
	call->inside = false;
	call->inode = 0;
	call->names_length = 0;
	struct super_block *filesystem = BPF_CORE_READ(dentry, d_inode, i_sb);
	if (!may_be_share(filesystem))
		return false;
	call->device = BPF_CORE_READ(filesystem, s_dev);
	call->inode = BPF_CORE_READ(dentry, d_inode, i_ino);
	for (int depth = 0; BPF_CORE_READ(dentry, d_inode, i_ino) != directory_inode; depth++) {
		struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
		if (parent == dentry)
			return false;
		if (depth == MOST_DEPTH) {
			if (share_magic)
				count_lost();
			return false;
		}
		add_name(dentry, call);
		dentry = parent;
	}
	if (call->names_length >= MOST_NAMES) {
		count_lost();
		return false;
	}
	return call->inside = true;
}

static __always_inline void describe_mount(struct file *file, struct file_call *call)
{
	struct mount *mount = mount_of(BPF_CORE_READ(file, f_path.mnt));
	bpf_probe_read_kernel_str(call->mount_source, sizeof(call->mount_source), BPF_CORE_READ(mount, mnt_devname));
}

// report_outside tells, once a second for each mount, of a file from which no way leads up to the directory. The
// mount may show only a part of the directory, or number its inodes in another way. A lock on such a file is told
// once a second for each process, with its name, since it may be what guards the directory. A call over another
// protocol, which has no inode here, is told for each process too, since it matters which program makes it.
static __always_inline void report_outside(struct file *file, struct file_call *call)
{
	struct mount *mount = mount_of(BPF_CORE_READ(file, f_path.mnt));
	bool locks = call->inode && (call->number == NR_FLOCK || call->number == NR_FCNTL);
	__u32 pid = locks || !call->inode ? call->pid : 0;
	struct outside_key key = {BPF_CORE_READ(mount, mnt_id), call->device, pid, locks ? call->inode : 0};
	__u64 at = call->start, *last = bpf_map_lookup_elem(&outside_reports, &key);
	if (last && at < *last + 1000000000)
		return;
	bpf_map_update_elem(&outside_reports, &key, &at, BPF_ANY);
	__u32 number = call->number;
	call->number = locks ? PSEUDO_CALL_LOCK_OUTSIDE : PSEUDO_CALL_OUTSIDE;
	if (!locks || call->names_length >= MOST_NAMES)
		call->names_length = 0;
	describe_mount(file, call);
	emit_file_call(call);
	call->number = number;
}

// may_be_other_protocol holds for a call that locks or can write a file on another type of network filesystem.
static __always_inline bool may_be_other_protocol(struct file *file, struct file_call *call)
{
	struct super_block *filesystem = BPF_CORE_READ(file, f_inode, i_sb);
	__u32 magic = BPF_CORE_READ(filesystem, s_magic);
	if (magic != NFS_SUPER_MAGIC && magic != CIFS_SUPER_MAGIC && magic != SMB2_SUPER_MAGIC &&
	    magic != CEPH_SUPER_MAGIC && magic != FUSE_SUPER_MAGIC)
		return false;
	call->device = BPF_CORE_READ(filesystem, s_dev);
	return call->number == NR_FLOCK || call->number == NR_FCNTL || BPF_CORE_READ(file, f_mode) & FMODE_WRITE;
}

static __always_inline bool describe_file(struct file *file, struct file_call *call)
{
	if (!file)
		return false;
	if (!locate(BPF_CORE_READ(file, f_path.dentry), call)) {
		if (share_magic && (call->inode || may_be_other_protocol(file, call)))
			report_outside(file, call);
		return false;
	}
	if (share_magic)
		describe_mount(file, call);
	call->created = BPF_CORE_READ(file, f_mode) & FMODE_CREATED;
	call->description = (__u64)file;
	call->open_flags = BPF_CORE_READ(file, f_flags);
	call->position = BPF_CORE_READ(file, f_pos);
	call->mode = BPF_CORE_READ(file, f_inode, i_mode);
	call->size = BPF_CORE_READ(file, f_inode, i_size);
	return true;
}

static __always_inline __u64 argument(struct file_call *call, __u64 number)
{
	barrier_var(number);
	return number < 6 ? call->arguments[number] : AT_FDCWD;
}

// describe_path runs when the call has returned, since only then is the path sure to be paged in.
static __always_inline bool describe_path(struct layout *layout, struct file_call *call)
{
	if (bpf_probe_read_user_str(call->path, sizeof(call->path), (void *)argument(call, layout->path)) <= 1)
		return false;
	if (call->path[0] == '/')
		return true;
	int from = argument(call, layout->descriptor);
	struct task_struct *task = (void *)bpf_get_current_task();
	struct file *directory = file_of(from);
	locate(from == AT_FDCWD ? BPF_CORE_READ(task, fs, pwd.dentry) : BPF_CORE_READ(directory, f_path.dentry), call);
	return call->inode;
}

// report_path gives a path with the place where it starts, on whatever filesystem: it may lead to the share.
static __always_inline void report_path(struct file_call *call, int from, __u64 path)
{
	if (bpf_probe_read_user_str(call->path, sizeof(call->path), (void *)path) <= 1)
		return;
	struct task_struct *task = (void *)bpf_get_current_task();
	struct vfsmount *inner;
	struct dentry *dentry;
	if (call->path[0] == '/') {
		inner = BPF_CORE_READ(task, fs, root.mnt);
		dentry = BPF_CORE_READ(task, fs, root.dentry);
	} else if (from == AT_FDCWD) {
		inner = BPF_CORE_READ(task, fs, pwd.mnt);
		dentry = BPF_CORE_READ(task, fs, pwd.dentry);
	} else {
		struct file *directory = file_of(from);
		inner = BPF_CORE_READ(directory, f_path.mnt);
		dentry = BPF_CORE_READ(directory, f_path.dentry);
	}
	struct mount *mount = mount_of(inner);
	struct dentry *top = BPF_CORE_READ(inner, mnt_root);
	call->mount_id = BPF_CORE_READ(mount, mnt_id);
	call->names_length = 0;
#pragma nounroll
	for (int depth = 0; dentry != top && depth < MOST_DEPTH; depth++) {
		add_name(dentry, call);
		dentry = BPF_CORE_READ(dentry, d_parent);
	}
	if (dentry == top && call->names_length < MOST_NAMES)
		emit_file_call(call);
	else if (may_be_share(BPF_CORE_READ(inner, mnt_sb)))
		count_lost();
}

// may_have_share_mounted walks the mounts of the caller's namespace, which may be gone before the reader can.
static __always_inline bool may_have_share_mounted(void)
{
	struct mount *root = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), nsproxy, mnt_ns, root);
	__u32 children = __builtin_preserve_field_info(root->mnt_mounts, BPF_FIELD_BYTE_OFFSET);
	__u32 sibling = __builtin_preserve_field_info(root->mnt_child, BPF_FIELD_BYTE_OFFSET);
	struct mount *parent = root;
	void *next = BPF_CORE_READ(root, mnt_mounts.next);
#pragma nounroll
	for (int step = 0; step < MOST_MOUNT_STEPS; step++) {
		if (next != (void *)parent + children) {
			parent = next - sibling;
			if (may_be_share(BPF_CORE_READ(parent, mnt.mnt_sb)))
				return true;
			next = BPF_CORE_READ(parent, mnt_mounts.next);
		} else if (parent == root) {
			return false;
		} else {
			next = BPF_CORE_READ(parent, mnt_child.next);
			parent = BPF_CORE_READ(parent, mnt_parent);
		}
	}
	return true;
}

// report_paths reports a call by path. It returns true for one that names its file by a descriptor after all, as
// fstat and futimens do, and is yet to be reported.
static __always_inline bool report_paths(struct layout *layout, struct file_call *call)
{
	if (call->result < 0 && !every_use)
		return false;
	__u64 path = argument(call, layout->path);
	__u16 start = 0;
	if (layout->source == SOURCE_SOCKET) {
		bpf_probe_read_user(&start, sizeof(start), (void *)path);
		if (start != AF_UNIX)
			return false;
		path += sizeof(start);
	} else if (every_use && (bpf_probe_read_user(&start, 1, (void *)path) || !start)) {
		return describe_file(file_of(argument(call, layout->descriptor)), call);
	}
	if (layout->renames)
		report_path(call, layout->descriptor < 0 ? AT_FDCWD : call->arguments[0],
			    argument(call, layout->descriptor >= 0));
	call->created = layout->renames;
	report_path(call, argument(call, layout->descriptor), path);
	return false;
}

// describe_heir notes the parent if it shares the description, as a shell does with the flock(1) of `flock 9`.
static __always_inline void describe_heir(struct file_call *call)
{
	struct task_struct *parent = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), real_parent);
	__u32 fd = call->arguments[0];
	if ((__u64)file_of_task(parent, fd) != call->description)
		return;
	__u64 bits = -1;
	bpf_probe_read_kernel(&bits, sizeof(bits), BPF_CORE_READ(parent, files, fdt, close_on_exec) + fd / 64);
	call->heir_closes_on_exec = bits >> fd % 64 & 1;
	call->heir = BPF_CORE_READ(parent, tgid);
	BPF_CORE_READ_STR_INTO(&call->heir_process, parent, group_leader, comm);
}
