// NFS and NLM requests, from sunrpc's classic tracepoints, which need no module BTF.
#pragma once

const volatile __u16 rpc_task_begin__task_id, rpc_task_begin__client_id;
const volatile __u16 rpc_task_end__task_id, rpc_task_end__client_id, rpc_task_end__status;
const volatile __u16 rpc_stats_latency__task_id, rpc_stats_latency__client_id, rpc_stats_latency__progname,
	rpc_stats_latency__procname, rpc_stats_latency__backlog, rpc_stats_latency__rtt, rpc_stats_latency__execute;

// A pending task is never evicted, so one that stalls is still reported. An ended one is kept for
// a while, because a task that is restarted ends again without beginning again.
MAP(pending_tasks, HASH, struct request_key, struct sender, 8192);
MAP(ended_tasks, LRU_HASH, struct request_key, struct sender, 8192);

#define TASK_KEY(record, event)                                         \
	{                                                               \
		.channel.id = FIELD(__u32, record, event##__client_id), \
		.number = FIELD(__u32, record, event##__task_id),       \
	}

SEC("tracepoint/sunrpc/rpc_task_begin")
int rpc_begin(void *record)
{
	struct request_key key = TASK_KEY(record, rpc_task_begin);
	struct sender sender;
	__builtin_memset(&sender, 0, sizeof(sender));
	if (!identify(&key.channel, &sender))
		bpf_map_delete_elem(&ended_tasks, &key); // task ids have 16 bits, and come round again
	else if (bpf_map_update_elem(&pending_tasks, &key, &sender, BPF_ANY))
		count_lost();
	return PASS_ON;
}

SEC("tracepoint/sunrpc/rpc_task_end")
int rpc_end(void *record)
{
	struct request_key key = TASK_KEY(record, rpc_task_end);
	struct sender *pending = bpf_map_lookup_elem(&pending_tasks, &key);
	struct sender *sender = pending ?: bpf_map_lookup_elem(&ended_tasks, &key);
	if (!sender)
		return PASS_ON;
	sender->status = FIELD(__s32, record, rpc_task_end__status);
	if (pending) {
		if (bpf_map_update_elem(&ended_tasks, &key, pending, BPF_ANY))
			count_lost();
		bpf_map_delete_elem(&pending_tasks, &key);
	}
	return PASS_ON;
}

// A string's field holds its offset in the low 16 bits.
#define READ_STRING(to, record, offset) \
	bpf_probe_read_kernel_str(to, sizeof(to), (record) + (FIELD(__u32, record, offset) & 0xffff))

// This fires just after rpc_task_end, from the function that updates mountstats.
SEC("tracepoint/sunrpc/rpc_stats_latency")
int rpc_latency(void *record)
{
	struct request_key key = TASK_KEY(record, rpc_stats_latency);
	struct sender *sender = bpf_map_lookup_elem(&ended_tasks, &key);
	if (!sender)
		return PASS_ON;
	struct request request = {.kind = KIND_RPC, .sender = *sender};
	READ_STRING(request.program, record, rpc_stats_latency__progname);
	if (sender->only_if_nlm && *(__u32 *)request.program != *(__u32 *)"lockd")
		return PASS_ON;
	READ_STRING(request.procedure, record, rpc_stats_latency__procname);
	request.queue = FIELD(__u64, record, rpc_stats_latency__backlog) * 1000;
	request.round_trip = FIELD(__u64, record, rpc_stats_latency__rtt) * 1000;
	request.total = FIELD(__u64, record, rpc_stats_latency__execute) * 1000;
	emit(&request, sizeof(request));
	return PASS_ON;
}
