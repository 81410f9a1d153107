package results

import "time"

// Call is a system call with all its arguments. Only the fields that it takes are set.
type Call struct {
	Host    string `json:"host"`
	Process int    `json:"process"`
	// Name is that of the system call. It is "lock" for any lock call, "load" or "store" for a shared mapping,
	// and "return" for the end of the process's call that was waiting.
	Name string `json:"name"`
	// File and Source number a process's descriptors.
	File   int    `json:"file,omitempty"`
	Source int    `json:"source,omitempty"`
	Path   string `json:"path,omitempty"`
	To     string `json:"to,omitempty"`
	// Flags are written as in C, and so is the signal of a kill.
	Flags  string `json:"flags,omitempty"`
	Mode   uint32 `json:"mode,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	Size   int64  `json:"size,omitempty"`
	// Data is what was written, or what a read that went wrong should have returned. In a departure, a write repeats
	// it up to Size, and a read should have had it at the index At.
	Data []byte `json:"data,omitempty"`
	At   int64  `json:"at,omitempty"`
	// Lock is a lock call's API, action and type, as in "fcntl try F_WRLCK". Offset and Size are its range.
	Lock string `json:"lock,omitempty"`

	// Pause is the idle time before it, and RepeatedFor how long it was made again and again, with the same result.
	Pause       time.Duration `json:"pause_ns,omitempty"`
	RepeatedFor time.Duration `json:"repeated_for_ns,omitempty"`
	// Times counts the tries of a poll. Calls of several processes with the same Group were under way at once.
	Times int64 `json:"times,omitempty"`
	Group int   `json:"group,omitempty"`
	// Result is as in a Step.
	Result string `json:"result"`
}
