//go:build unix

package proc

import (
	"os/exec"
	"syscall"
)

// Detach has a command start in a session of its own, which has no terminal and so gets no Ctrl-C.
func Detach(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// KillDetached kills a detached command and its children.
func KillDetached(command *exec.Cmd) error {
	return syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
}
