// SMB2 and SMB3 commands, from the cifs module's classic tracepoints.
#pragma once

const volatile __u16 smb3_cmd_enter__sesid, smb3_cmd_enter__tid, smb3_cmd_enter__mid, smb3_cmd_enter__cmd;
const volatile __u16 smb3_cmd_done__sesid, smb3_cmd_done__mid, smb3_cmd_done__cmd;
const volatile __u16 smb3_cmd_err__sesid, smb3_cmd_err__mid, smb3_cmd_err__cmd, smb3_cmd_err__status;

// A command whose connection breaks gets no reply, so old entries must give way.
MAP(pending_commands, LRU_HASH, struct request_key, struct sender, 8192);

// The tree id is no part of the key: a reply that the server deferred has another field in its place.
#define COMMAND_KEY(record, event)                                       \
	{                                                                \
		.channel.session = FIELD(__u64, record, event##__sesid), \
		.channel.id = FIELD(__u16, record, event##__cmd),        \
		.number = FIELD(__u64, record, event##__mid),            \
	}

SEC("tracepoint/cifs/smb3_cmd_enter")
int smb_enter(void *record)
{
	struct request_key key = COMMAND_KEY(record, smb3_cmd_enter);
	struct channel tree = {key.channel.session, FIELD(__u32, record, smb3_cmd_enter__tid)};
	struct sender sender;
	__builtin_memset(&sender, 0, sizeof(sender));
	if (identify(&tree, &sender) && bpf_map_update_elem(&pending_commands, &key, &sender, BPF_ANY))
		count_lost();
	return PASS_ON;
}

static __always_inline int end_command(struct request_key *key, __u32 status)
{
	struct sender *sender = bpf_map_lookup_elem(&pending_commands, key);
	if (!sender)
		return PASS_ON;
	struct request request = {.kind = KIND_SMB, .command = key->channel.id, .sender = *sender};
	request.sender.status = status;
	request.total = request.round_trip = now() - sender->start;
	emit(&request, sizeof(request));
	bpf_map_delete_elem(&pending_commands, key);
	return PASS_ON;
}

SEC("tracepoint/cifs/smb3_cmd_done")
int smb_done(void *record)
{
	struct request_key key = COMMAND_KEY(record, smb3_cmd_done);
	return end_command(&key, 0);
}

SEC("tracepoint/cifs/smb3_cmd_err")
int smb_error(void *record)
{
	struct request_key key = COMMAND_KEY(record, smb3_cmd_err);
	return end_command(&key, FIELD(__u32, record, smb3_cmd_err__status));
}
