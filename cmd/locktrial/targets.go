package main

import (
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"locktrial/internal/remote/target"
	"locktrial/internal/remote/transport"
	"locktrial/internal/ui"
)

const (
	connectionCategory = "Reaching hosts"
	defaultSSH         = "ssh"
	defaultTimeout     = 90 * time.Second
)

// connectionFlags are the flags of every command that takes targets.
func connectionFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "hosts", Category: connectionCategory, TakesFile: true, Usage: "use the one directory on each host in `FILE`, which may come from sinfo -N or ansible --list-hosts"},
		&cli.StringFlag{Name: "slurm", Category: connectionCategory, Usage: "use the directory `PATH` on each node of this Slurm job, through srun"},
		&cli.StringFlag{Name: "ssh", Category: connectionCategory, Value: defaultSSH, Usage: "the ssh `COMMAND`, such as 'ssh -F cfg'"},
		&cli.StringSliceFlag{Name: "via", Category: connectionCategory, Usage: "`NAME=COMMAND` reaches host NAME through any command that passes stdio"},
		&cli.StringFlag{Name: "agent-path", Category: connectionCategory, Usage: "run the locktrial at `PATH` on the hosts, instead of sending this one"},
		&cli.BoolFlag{Name: "sudo", Category: connectionCategory, Usage: "run the privileged parts through sudo -n"},
		timeoutFlag(),
	}
}

func timeoutFlag() cli.Flag {
	return &cli.DurationFlag{Name: "timeout", Category: connectionCategory, Value: defaultTimeout, Usage: "the longest `TIME` for one call that should return at once"}
}

func userFlag() cli.Flag {
	return &cli.StringFlag{Name: "user", Category: connectionCategory, Usage: "run the workers as `NAME`, the application's account, since root hides permission faults"}
}

func storeOwnerFlag() cli.Flag {
	return &cli.StringFlag{Name: "user", Usage: "look at the path as `NAME`, the application's account, where the server squashes root"}
}

func mostTargets(c *cli.Context) int {
	if c.Command.Name == checkName {
		return target.MostHosts
	}
	return target.Max
}

// readHosts reads where the share is: at targets, or on a volume. The command is the one that tests the targets again.
func (t *runJob) readHosts(c *cli.Context, command string, words []string) (err error) {
	if namesVolume(c) {
		return t.readVolume(c, words)
	}
	if t.Targets, t.Dialer, err = readTargets(c, words); err == nil {
		t.User = c.String("user")
		t.Settings.Reach = reachOf(command, t.User, t.Targets, t.Dialer)
	}
	return err
}

// readTargets reads the targets, and the flags of connectionFlags.
func readTargets(c *cli.Context, words []string) ([]target.Target, transport.Dialer, error) {
	dialer := transport.Dialer{SSH: c.String("ssh"), AgentPath: c.String("agent-path"), Sudo: c.Bool("sudo"), Timeout: c.Duration("timeout")}
	words, err := withListedHosts(c, words)
	if err != nil {
		return nil, dialer, err
	}
	dialer.Slurm = c.IsSet("slurm")
	targets, err := target.ParseAll(words, mostTargets(c))
	if err != nil {
		return nil, dialer, usageError{err}
	}
	if err := mustBePositive(c, "timeout"); err != nil {
		return nil, dialer, err
	}
	if strings.TrimSpace(dialer.SSH) == "" {
		return nil, dialer, usageErrorf("--ssh is empty")
	}
	if dialer.Via, err = namedCommands(c, "via"); err != nil {
		return nil, dialer, err
	}
	for name := range dialer.Via {
		if !namesHost(targets, name) {
			return nil, dialer, ui.WithHint(usageErrorf("--via names %s, but no target is on that host", name), "add a target such as "+name+":/dir")
		}
	}
	return targets, dialer, nil
}

// withListedHosts returns the targets that --hosts or --slurm stand for, or else the words as they are.
func withListedHosts(c *cli.Context, words []string) (_ []string, err error) {
	var hosts []string
	switch nodes := os.Getenv("SLURM_JOB_NODELIST"); {
	case c.IsSet("slurm") && (c.IsSet("hosts") || len(words) > 0):
		return nil, usageErrorf("--slurm names the hosts and the directory, so it takes neither targets nor --hosts")
	case c.IsSet("slurm") && nodes == "":
		return nil, ui.WithHint(usageErrorf("--slurm works only inside a Slurm job"), "run it under salloc or sbatch")
	case c.IsSet("slurm"):
		hosts, words = []string{nodes}, []string{c.String("slurm")}
	case c.IsSet("hosts"):
		if hosts, err = target.ReadHosts(c.String("hosts")); err != nil {
			return nil, usageError{err}
		}
	default:
		return words, nil
	}
	if len(words) != 1 || !strings.HasPrefix(words[0], "/") {
		return nil, usageErrorf("--hosts and --slurm need one directory, as an absolute path")
	}
	for i := range hosts {
		hosts[i] += ":" + words[0]
	}
	return hosts, nil
}

func namesHost(targets []target.Target, host string) bool {
	return slices.ContainsFunc(targets, func(t target.Target) bool { return t.Host == host })
}

// namedCommands reads a repeatable NAME=COMMAND flag. Its errors never quote a command, which may hold a secret.
func namedCommands(c *cli.Context, flag string) (map[string]string, error) {
	named := map[string]string{}
	for _, given := range c.StringSlice(flag) {
		name, command, _ := strings.Cut(given, "=")
		if name == "" || strings.ContainsAny(name, " \t") || strings.TrimSpace(command) == "" {
			return nil, usageErrorf("--%s takes NAME=COMMAND", flag)
		}
		if _, twice := named[name]; twice {
			return nil, usageErrorf("--%s names %s twice", flag, name)
		}
		named[name] = strings.TrimSpace(command)
	}
	return named, nil
}

func mustBePositive(c *cli.Context, flags ...string) error {
	for _, flag := range flags {
		if c.IsSet(flag) && c.Duration(flag) <= 0 {
			return usageErrorf("--%s must be more than 0", flag)
		}
	}
	return nil
}

// reachOf returns the words of a command that reaches the same storage again.
func reachOf(command, user string, targets []target.Target, dialer transport.Dialer) []string {
	words := []string{command}
	if user != "" {
		words = append(words, "--user", user)
	}
	return append(words, connectionArgs(targets, dialer)...)
}

// connectionArgs returns the flags and targets for a rerun command, without secrets.
func connectionArgs(targets []target.Target, dialer transport.Dialer) []string {
	var words []string
	if dialer.SSH != defaultSSH {
		words = append(words, "--ssh", ui.HarmlessParts(dialer.SSH))
	}
	for _, name := range slices.Sorted(maps.Keys(dialer.Via)) {
		words = append(words, "--via", name+"="+ui.HarmlessParts(dialer.Via[name]))
	}
	if dialer.AgentPath != "" {
		words = append(words, "--agent-path", dialer.AgentPath)
	}
	if dialer.Sudo {
		words = append(words, "--sudo")
	}
	if dialer.Slurm {
		return append(words, "--slurm", targets[0].Path)
	}
	return append(words, target.Words(targets)...)
}
