// What every group uses: the settings, the event ring and the process filter.
#pragma once

// The loader sets these, and the verifier drops the branches that they rule out.
const volatile bool whole_mount;   // watch the mount, where a run watches its workers
const volatile bool only_followed; // ignore processes that are not in `followed`
const volatile bool only_directory; // narrow whole_mount to the calls under the directory
const volatile __u64 directory_inode;
const volatile __u64 share_magic; // if set, every mount of this type of filesystem may show the directory
const volatile __u32 own_mount_namespace;
const volatile bool every_use; // also report what changes nothing, such as a call by path that fails
const volatile bool uses_nlm;
const volatile __u32 mount_device;
const volatile __u64 slower_than;
const volatile __u64 pidns_device, pidns_inode; // zero in the initial pid namespace
const volatile __s64 clock_offset;               // of the loader's time namespace

enum { MOST_DEPTH = 24 };

// A tracepoint program that returns 0 hides the event from perf(1).
#define PASS_ON 1

// FIELD reads from a tracepoint's record, at an offset that the loader took from tracefs.
#define FIELD(type, record, offset)                                                \
	({                                                                         \
		type value;                                                        \
		bpf_probe_read_kernel(&value, sizeof(value), (record) + (offset)); \
		value;                                                             \
	})

#define MAP(name, kind, key_type, value_type, entries) \
	struct {                                       \
		__uint(type, BPF_MAP_TYPE_##kind);     \
		__type(key, key_type);                 \
		__type(value, value_type);             \
		__uint(max_entries, entries);          \
	} name SEC(".maps")

// Each event starts with its kind.
enum kind { KIND_CALL, KIND_RPC, KIND_SMB, KIND_LOST_LOCK, KIND_FILE_CALL };

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF); // the loader sets the size
} events SEC(".maps");

MAP(followed, HASH, __u32, __u8, 4096);
MAP(lost, ARRAY, __u32, __u64, 1);

// now is CLOCK_MONOTONIC as the loader reads it.
static __always_inline __u64 now(void) { return bpf_ktime_get_ns() + clock_offset; }

static __always_inline void count_lost(void)
{
	__u32 zero = 0;
	__u64 *count = bpf_map_lookup_elem(&lost, &zero);
	if (count)
		__sync_fetch_and_add(count, 1);
}

// The reader polls, since waking it would cost the traced call more than all the rest.
static __always_inline void emit(void *event, __u64 size)
{
	if (bpf_ringbuf_output(&events, event, size, BPF_RB_NO_WAKEUP))
		count_lost();
}

// current_pid is the process's id as the loader sees it, or 0 if it is in another pid namespace.
static __always_inline __u32 current_pid(void)
{
	if (!pidns_inode)
		return bpf_get_current_pid_tgid() >> 32;
	struct bpf_pidns_info ids = {};
	bpf_get_ns_current_pid_tgid(pidns_device, pidns_inode, &ids, sizeof(ids));
	return ids.tgid;
}

static __always_inline bool is_wanted(__u32 pid)
{
	return !only_followed || bpf_map_lookup_elem(&followed, &pid);
}
