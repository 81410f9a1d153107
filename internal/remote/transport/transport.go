// Package transport starts locktrial on a host, over ssh or any command that passes stdio, and
// sends the binary there first, so that hosts need no install, no root and no open port.
package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	"locktrial/internal/remote/target"
	"locktrial/internal/ui"
)

// Dialer says how to get to hosts.
type Dialer struct {
	// SSH is the ssh command, and Via has the commands for hosts that are reached otherwise.
	// Both are shell commands, to which arguments are appended.
	SSH string
	Via map[string]string
	// Unreachable has the reason for each host that is known to have no way in.
	Unreachable map[string]error
	// Slurm reaches the hosts with srun instead of ssh. They must be nodes of the job that this process is in.
	Slurm bool
	// AgentPath names an installed binary to use on remote hosts, instead of sending this one.
	AgentPath string
	Sudo      bool
	Timeout   time.Duration
}

// DialError says that locktrial could not be started on a host.
type DialError struct{ error }

func (d DialError) Unwrap() error { return d.error }

// Dial runs a hidden subcommand of locktrial on the target's host, and returns its stdio once it has greeted.
func (r Dialer) Dial(ctx context.Context, to target.Target, command string) (*Conn, error) {
	conn, err := r.dial(ctx, to, command)
	if errors.Is(err, errRemoteCommand) {
		// It is not given at the first try, since ssh before 7.6 refuses the option.
		r.SSH += " -o RemoteCommand=none"
		conn, err = r.dial(ctx, to, command)
	}
	if err != nil {
		return nil, DialError{fmt.Errorf("host %s: %w", to.Name, err)}
	}
	return conn, nil
}

func (r Dialer) dial(ctx context.Context, to target.Target, command string) (*Conn, error) {
	process, err := r.process(to, command)
	if err != nil {
		return nil, err
	}
	conn, err := startConn(process)
	if err != nil {
		return nil, err
	}
	conn.command = cmp.Or(r.Via[to.Host], r.SSH)
	ctx, cancel := context.WithTimeoutCause(ctx, r.Timeout, errNoAnswer(r.Timeout))
	defer cancel()
	greeted := make(chan error, 1)
	go func() { greeted <- r.handshake(conn, to.Host != "", command) }()
	select {
	case err = <-greeted:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		conn.Abort()
		return nil, err
	}
	return conn, nil
}

// process returns the command that gives a shell on a remote host, or the subcommand itself on this one.
// A bare "sh" means the same to a transport that takes a shell string and to one that takes an argv.
func (r Dialer) process(to target.Target, command string) (*exec.Cmd, error) {
	switch {
	case r.Unreachable[to.Host] != nil:
		return nil, r.Unreachable[to.Host]
	case runtime.GOOS == "windows":
		return nil, ui.WithHint(errors.New("on Windows locktrial reaches no hosts"), "run it in WSL; report, compare, list and explain work here")
	case runtime.GOOS != "linux" && to.Host == "":
		return nil, ui.WithHint(errors.New("this machine is not Linux, so it cannot be a host"), "name Linux hosts, as in a:/mnt/store b:/mnt/store")
	}
	if via, found := r.Via[to.Host]; found {
		return exec.Command("/bin/sh", "-c", via+` "$@"`, "via", "sh"), nil
	}
	if r.Slurm {
		// Without --unbuffered Slurm passes on whole lines only. The job's own directory may be on a mount that hangs.
		return exec.Command("srun", "--quiet", "--overlap", "--unbuffered", "--chdir=/", "--nodes=1", "--ntasks=1", "--ntasks-per-node=1",
			"--nodelist="+to.Host, "sh"), nil
	}
	if to.Host != "" {
		login := to.Host
		if to.User != "" {
			login = to.User + "@" + login
		}
		// ssh keeps the first value of an option, so the user's own command wins over these. The log level leaves out a login banner.
		return exec.Command("/bin/sh", "-c", r.SSH+` "$@"`, "ssh", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=20", "-o", "LogLevel=ERROR", login, "sh"), nil
	}
	self, err := os.Executable()
	if r.Sudo {
		return exec.Command("sudo", "-n", "--", self, command), err
	}
	return exec.Command(self, command), err
}
