package proc

import (
	"os/exec"
	"syscall"
)

// Detach has a command start in a process group of its own, which gets no Ctrl-C.
func Detach(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// KillDetached kills a detached command.
func KillDetached(command *exec.Cmd) error { return command.Process.Kill() }
