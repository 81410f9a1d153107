// The few kernel types and constants that the tracer uses, in place of a vmlinux.h.
#pragma once

typedef unsigned char __u8;
typedef short __s16;
typedef unsigned short __u16, __be16;
typedef int __s32;
typedef unsigned int __u32, __be32, __wsum;
typedef long long __s64;
typedef unsigned long long __u64;
typedef _Bool bool;
enum { false, true };

#include <bpf/bpf_helpers.h>

#include <bpf/bpf_core_read.h>

// From linux/bpf.h.
enum {
	BPF_MAP_TYPE_HASH = 1,
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_LRU_HASH = 9,
	BPF_MAP_TYPE_RINGBUF = 27,
};
enum { BPF_ANY = 0, BPF_RB_NO_WAKEUP = 1, BPF_RB_AVAIL_DATA = 0, BPF_RB_RING_SIZE = 1 };

struct bpf_pidns_info {
	__u32 pid, tgid;
};

// From fcntl.h.
enum { F_GETLK = 5, F_SETLKW = 7, F_OFD_GETLK = 36, F_OFD_SETLKW = 38, AT_FDCWD = -100 };
enum { F_SETLEASE = 1024, F_NOTIFY = 1026 };

enum { FMODE_WRITE = 2, FMODE_CREATED = 0x100000 }; // linux/fs.h
enum { NR_OPENAT2 = 437 };                          // on every architecture
enum { AF_UNIX = 1 };                               // linux/socket.h

// From linux/magic.h.
enum { NFS_SUPER_MAGIC = 0x6969, CEPH_SUPER_MAGIC = 0xc36400, FUSE_SUPER_MAGIC = 0x65735546 };
enum { CIFS_SUPER_MAGIC = 0xff534d42, SMB2_SUPER_MAGIC = 0xfe534d42 };

static __always_inline bool is_lock_command(__u32 command)
{
	return (command >= F_GETLK && command <= F_SETLKW) || (command >= F_OFD_GETLK && command <= F_OFD_SETLKW);
}

struct flock {
	__s16 type, whence;
	__s64 start, len;
	__s32 pid;
};

// The start of the struct in linux/aio_abi.h.
struct iocb {
	__u64 data, key_and_flags;
	__u16 opcode, priority;
	__u32 descriptor;
	__u64 buffer, length;
};

#define REGISTER(registers, name)                                         \
	({                                                                \
		typeof((registers)->name) value = 0;                      \
		bpf_probe_read_kernel(&value, sizeof(value), &(registers)->name); \
		value;                                                    \
	})

// The saved registers begin with the layout that ptrace(2) fixes, so they need no relocation.
#if defined(__TARGET_ARCH_x86)
enum { NR_FCNTL = 72, NR_FLOCK = 73, NR_FSYNC = 74, NR_FDATASYNC = 75, NR_FSTATFS = 138 };

struct registers {
	__u64 r15_to_rbp[5], rbx, r11, arg4, arg6, arg5, rax, rcx, arg3, arg2, arg1, orig_rax, rip;
	__u16 cs;
};

static __always_inline bool is_32_bit(struct registers *r) { return REGISTER(r, cs) == 0x23; }
static __always_inline __u32 arg1_of_32_bit(const struct registers *r) { return r->rbx; }
#elif defined(__TARGET_ARCH_arm64)
enum { NR_FCNTL = 25, NR_FLOCK = 32, NR_FSYNC = 82, NR_FDATASYNC = 83, NR_FSTATFS = 44 };

struct registers {
	__u64 arg1, arg2, arg3, arg4, arg5, arg6, x6_to_pc[27], pstate;
};

static __always_inline bool is_32_bit(struct registers *r) { return REGISTER(r, pstate) & 0x10; }
static __always_inline __u32 arg1_of_32_bit(const struct registers *r) { return r->arg1; }
#endif

// The way from a task to its files, and from a file to its filesystem. The loader relocates these by vmlinux's BTF.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct super_block {
	__u32 s_dev;
	unsigned long s_magic;
};
struct inode {
	__u16 i_mode;
	struct super_block *i_sb;
	unsigned long i_ino;
	__s64 i_size;
};
struct qstr {
	const unsigned char *name;
};
struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
};
struct vfsmount {
	struct dentry *mnt_root;
	struct super_block *mnt_sb;
};
struct list_head {
	struct list_head *next;
};
struct mount {
	struct mount *mnt_parent;
	struct vfsmount mnt;
	struct list_head mnt_mounts, mnt_child;
	const char *mnt_devname;
	int mnt_id;
};
struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};
struct file {
	struct path f_path;
	struct inode *f_inode;
	unsigned int f_flags, f_mode;
	__s64 f_pos;
};
struct fdtable {
	unsigned int max_fds;
	struct file **fd;
	unsigned long *close_on_exec;
};
struct files_struct {
	struct fdtable *fdt;
};
struct fs_struct {
	struct path root, pwd;
};
struct ns_common {
	unsigned int inum;
};
struct mnt_namespace {
	struct ns_common ns;
	struct mount *root;
};
struct nsproxy {
	struct mnt_namespace *mnt_ns;
};
struct signal_struct {
	struct {
		int counter;
	} live;
};
struct task_struct {
	int tgid;
	struct task_struct *group_leader, *real_parent;
	char comm[16];
	struct fs_struct *fs;
	struct nsproxy *nsproxy;
	struct files_struct *files;
	struct signal_struct *signal;
};
struct io_cqe {
	__s32 res;
};
struct io_kiocb {
	struct file *file;
	__u8 opcode;
	struct io_cqe cqe;
};
#pragma clang attribute pop
