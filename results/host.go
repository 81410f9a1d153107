package results

import (
	"strings"
	"time"
)

// Host is what one target said about itself and its mount.
type Host struct {
	Name     string `json:"name"` // unique in the run
	Path     string `json:"path"`
	Hostname string `json:"hostname,omitempty"`
	Node     string `json:"node,omitempty"` // the Kubernetes node
	Kernel   string `json:"kernel"`
	Arch     string `json:"arch,omitempty"`
	// BootID is empty when a container has mounted over it, as it then proves nothing.
	BootID string `json:"boot_id"`
	// Machine is "bare metal", or names the hypervisor.
	Machine string `json:"machine,omitempty"`
	UID     int    `json:"uid"` // of the workers
	GID     int    `json:"gid"`
	// User is the account that --user named.
	User string `json:"user,omitempty"`

	MountPoint string `json:"mount_point,omitempty"`
	// MountInstance changes when the share is mounted again. It means something only until the host restarts.
	MountInstance string `json:"mount_instance,omitempty"`
	FSType        string `json:"fstype"`
	Source        string `json:"source"`
	// Server is the file server's software, where it names itself.
	Server string `json:"server,omitempty"`
	// Options are the effective mount and superblock options, without secrets. On GlusterFS and MooseFS they include the
	// client's own settings for locks and caches.
	Options []string `json:"options"`

	// Lease is the NFSv4 lease, where the client can read it.
	Lease time.Duration `json:"lease_ns,omitempty"`
	// ClockSkew is how far the host's wall clock is ahead of the coordinator's.
	ClockSkew time.Duration `json:"clock_skew_ns,omitempty"`
	// FileTimeSkew is how far the time that the storage gave a file was ahead of the clock of this host, which wrote it.
	FileTimeSkew time.Duration `json:"file_time_skew_ns,omitempty"`
	// NFSClientName is the name by which an NFSv4 server tells this client from others.
	NFSClientName string `json:"nfs_client_name,omitempty"`
	// RecoverLostLocks is the nfs module's parameter of that name.
	RecoverLostLocks bool `json:"recover_lost_locks,omitempty"`
}

// Option returns the value of a mount option, and whether the mount has it.
func (h Host) Option(name string) (string, bool) {
	for _, option := range h.Options {
		if key, value, _ := strings.Cut(option, "="); key == name {
			return value, true
		}
	}
	return "", false
}
