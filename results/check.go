package results

// Checked is what locktrial check found on each host. The run's probes have the first failure of each kind.
type Checked struct {
	// Hosts is in the order of the run's.
	Hosts []HostCheck `json:"hosts"`
}

// HostCheck says whether one host shares the locks and the data of the others.
type HostCheck struct {
	Host string `json:"host"`
	// Partner is the host against which it was tested, in both directions.
	Partner string `json:"partner,omitempty"`
	Status  Status `json:"status"`
	// Failed lists the probes that it failed. Without any, Reason says why it did not pass.
	Failed []string `json:"failed,omitempty"`
	Reason string   `json:"reason,omitempty"`
	// Locks is what its lock calls did, if it was the only host.
	Locks []LockCalls `json:"locks,omitempty"`
}

// LockCalls is what came of locking a free file several times, in one API.
type LockCalls struct {
	API   string `json:"api"`
	Calls int    `json:"calls"`
	// Error is set if they did not all succeed.
	Error string `json:"error,omitempty"`
	// Sent is how many lock requests the kernel counted meanwhile, for all programs on the share. It is absent where
	// the kernel counts none.
	Sent *int64 `json:"sent,omitempty"`
	// KeptByKernel says that the mount is one of FUSE, and that the kernel kept the lock in place of the daemon.
	KeptByKernel bool `json:"kept_by_kernel,omitempty"`
}
