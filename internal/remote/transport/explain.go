package transport

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"locktrial/internal/protocol"
	"locktrial/internal/ui"
)

const (
	installHint = "install locktrial on the host, and name it with --agent-path"
	policyHint  = "a policy such as fapolicyd or SELinux may refuse programs that no package installed: install the rpm or deb on the host, and add --agent-path /usr/bin/locktrial"
)

// errRemoteCommand is ssh's refusal of a command for a host that its config gives one.
var errRemoteCommand = errors.New("ssh's config has a RemoteCommand for it")

func (r Dialer) explainRefusal(word, detail string) error {
	switch word {
	case protocol.Hello:
		return ui.WithHint(fmt.Errorf("version mismatch: it runs locktrial %s, and this is %s", detail, protocol.Build()),
			"install the same release on both, or leave out --agent-path so that this binary is sent")
	case saidNoCache:
		hint := installHint + "; or set LOCKTRIAL_CACHE there to a local directory that allows programs"
		if strings.Contains(detail, "does not let programs run") {
			hint = policyHint
		}
		return ui.WithHint(fmt.Errorf("cannot send the binary: %s", detail), hint)
	case saidOtherMachine:
		for arch, machine := range machines {
			if detail == "Linux "+machine {
				return ui.WithHint(fmt.Errorf("it runs %s, and there is no %s to send it", detail, agentPath(arch)),
					"use a release archive or package, which has the agents for amd64 and arm64; or "+installHint)
			}
		}
		return fmt.Errorf("it runs %s, and a host must be Linux on amd64 or arm64", detail)
	case saidTerminal:
		return ui.WithHint(errors.New("the command that reaches it puts a terminal in the way, which changes the bytes that pass"),
			"leave out -t. With AWS SSM, use ssh with a ProxyCommand of aws ssm start-session --document-name AWS-StartSSHSession")
	case saidNotInstalled:
		return fmt.Errorf("--agent-path %s is not a program there", r.AgentPath)
	}
	return fmt.Errorf("unexpected answer %q", word+" "+detail)
}

// explainEnd is for a connection that ended before the greeting.
func (r Dialer) explainEnd(conn *Conn, reached *progress) error {
	message := conn.ExitReason()
	switch {
	case reached.starting != "":
		return r.explainStart(message, reached.starting)
	case reached.hasShell:
		return fmt.Errorf("the connection was lost while the binary was sent: %s", message)
	case reached.login.String() != "":
		// nologin, and the forced command that cloud-init gives root's key, speak on stdout.
		return ui.WithHint(fmt.Errorf("the login gave no shell, and said: %s", reached.login.String()),
			"log in as an account that has a shell, as in admin@host:/dir; --sudo --user NAME then tests as the application's account")
	}
	failed := fmt.Errorf("cannot connect: %s", message)
	switch {
	case strings.Contains(message, "Cannot execute command-line and remote command"):
		return ui.WithHint(errRemoteCommand, "add -o RemoteCommand=none to the ssh command")
	case strings.Contains(message, "Host key verification failed"):
		return ui.WithHint(failed, "log in once with ssh yourself, to check the host's key and accept it")
	case strings.Contains(message, "Permission denied"):
		return ui.WithHint(failed, "locktrial cannot answer a password prompt: use a key, ssh-agent, or an open ControlMaster")
	}
	return ui.WithHint(failed, "check that you can reach it with the same command, and that the account has a shell; --ssh and --via change how")
}

// explainStart is for a command that was started, and did not greet.
func (r Dialer) explainStart(message, command string) error {
	failed, sudoFailed := fmt.Errorf("locktrial did not start: %s", message), fmt.Errorf("--sudo failed: %s", message)
	switch {
	case strings.Contains(message, "Operation not permitted") || strings.Contains(message, "Permission denied"):
		return ui.WithHint(failed, policyHint)
	case !r.Sudo || !strings.Contains(message, "sudo") && !strings.Contains(message, "not allowed to execute"):
		return ui.WithHint(failed, "a binary that is sent to other hosts should be static: build it with make, or with CGO_ENABLED=0")
	case strings.Contains(message, "must have a tty"):
		return ui.WithHint(sudoFailed, "sudoers has requiretty: lift it for this program with the line Defaults!"+strings.Fields(command)[0]+" !requiretty")
	case strings.Contains(message, "sudo: not found") || strings.Contains(message, "sudo: command not found"):
		return ui.WithHint(sudoFailed, "install sudo there, or log in as root")
	}
	hint := "sudoers has no NOPASSWD rule that allows " + command
	if r.AgentPath == "" {
		hint += ", whose path changes with each release: " + installHint + ", and allow that"
	}
	return ui.WithHint(sudoFailed, hint+"; or log in as root")
}

func errNoAnswer(timeout time.Duration) error {
	return ui.WithHint(fmt.Errorf("no answer within %s", ui.Duration(timeout)),
		"check that the login asks nothing, and that a --via command passes stdin on, as kubectl exec -i does")
}
