// Locks that an NFSv4 server took away.
#pragma once

const volatile __u16 nfs4_state_lock_reclaim__dev, nfs4_state_lock_reclaim__fileid, nfs4_state_lock_reclaim__lock_flags;

enum { NFS_LOCK_LOST = 1 << 1 }; // fs/nfs/nfs4_fs.h

struct lost_lock {
	enum kind kind;
	__u32 device;
	__u64 at, inode;
};

// This fires for each lock owner after recovery, whether or not it got its locks back.
SEC("tracepoint/nfs4/nfs4_state_lock_reclaim")
int lock_reclaim(void *record)
{
	__u32 device = FIELD(__u32, record, nfs4_state_lock_reclaim__dev);
	if ((device != mount_device && !share_magic) ||
	    !(FIELD(__u64, record, nfs4_state_lock_reclaim__lock_flags) & NFS_LOCK_LOST))
		return PASS_ON;
	struct lost_lock event;
	__builtin_memset(&event, 0, sizeof(event));
	event.kind = KIND_LOST_LOCK;
	event.device = device;
	event.at = now();
	event.inode = FIELD(__u64, record, nfs4_state_lock_reclaim__fileid);
	emit(&event, sizeof(event));
	return PASS_ON;
}
