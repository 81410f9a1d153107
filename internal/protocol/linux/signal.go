package linux

import "syscall"

// The signals that workers are sent.
const (
	SIGKILL syscall.Signal = 9
	SIGCONT syscall.Signal = 18
	SIGSTOP syscall.Signal = 19
)

// SignalName returns the name of one of those.
func SignalName(signal syscall.Signal) string {
	return map[syscall.Signal]string{SIGKILL: "SIGKILL", SIGCONT: "SIGCONT", SIGSTOP: "SIGSTOP"}[signal]
}
