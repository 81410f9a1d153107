// Who sent a request. It often ends in a kernel thread, so the sender is noted when it is submitted.
#pragma once

// A channel is what a mount sends through: an RPC client, or an SMB session and tree.
struct channel {
	__u64 session, id;
};

struct request_key {
	struct channel channel;
	__u64 number;
};

struct sender {
	__u64 start;
	__u32 pid;
	__s32 status;
	bool only_if_nlm;
	__u8 process[16];
};

struct request {
	enum kind kind;
	__u32 command; // SMB only
	struct sender sender;
	__u64 queue, round_trip, total;
	__u8 program[16], procedure[32]; // RPC only
};

MAP(mount_channels, LRU_HASH, struct channel, __u8, 1024);

static __always_inline void learn(struct channel *channel)
{
	if (!bpf_map_lookup_elem(&mount_channels, channel))
		bpf_map_update_elem(&mount_channels, channel, &(__u8){1}, BPF_ANY);
}

static __always_inline bool is_for_mount(struct channel *channel, struct sender *sender)
{
	__u64 ids = bpf_get_current_pid_tgid();
	__u32 thread = ids, process = ids >> 32;
	struct call *call = bpf_map_lookup_elem(&calls, &thread);
	if (call && call->syscall == SYSCALL_ELSEWHERE)
		return false;
	if (only_directory) // a request does not name its file, so only its call can place it
		return call && call->syscall < SYSCALL_UNTIMED;
	if (call && call->syscall == SYSCALL_FSTATFS) {
		learn(channel);
		call->syscall = SYSCALL_UNTIMED; // a second request would be for another service, such as rpcbind
	} else if (call && channel->session) {
		learn(channel); // an SMB reconnect changes it
	}
	if (call || bpf_map_lookup_elem(&mount_channels, channel))
		return true;
	// NLM has one channel for all of a server's mounts, and closing a file unlocks it outside any traced call.
	sender->only_if_nlm = true;
	return uses_nlm && bpf_map_lookup_elem(&lockers, &process);
}

// identify fills in the sender, and says whether its request is one to trace.
static __always_inline bool identify(struct channel *channel, struct sender *sender)
{
	if (whole_mount && !is_for_mount(channel, sender))
		return false;
	sender->pid = current_pid();
	if (!is_wanted(sender->pid))
		return false;
	if (whole_mount)
		bpf_get_current_comm(sender->process, sizeof(sender->process));
	sender->start = now();
	return true;
}
