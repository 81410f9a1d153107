package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"locktrial/internal/advice"
	"locktrial/internal/secret"
	"locktrial/internal/target"
	"locktrial/internal/transport"
)

const (
	reachCategory  = "Reaching hosts"
	defaultSSH     = "ssh"
	defaultTimeout = 90 * time.Second
)

// reachFlags are the flags of every command that takes targets.
func reachFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "ssh", Category: reachCategory, Value: defaultSSH, Usage: "the ssh `COMMAND`, such as 'ssh -F cfg'"},
		&cli.StringSliceFlag{Name: "via", Category: reachCategory, Usage: "`NAME=COMMAND` reaches host NAME through any command that passes stdio"},
		&cli.StringFlag{Name: "agent-path", Category: reachCategory, Usage: "run the locktrial at `PATH` on the hosts, instead of sending this one"},
		&cli.BoolFlag{Name: "sudo", Category: reachCategory, Usage: "run the privileged parts through sudo -n"},
		timeoutFlag(),
	}
}

func timeoutFlag() cli.Flag {
	return &cli.DurationFlag{Name: "timeout", Category: reachCategory, Value: defaultTimeout, Usage: "the longest `TIME` for one call that should return at once"}
}

func userFlag() cli.Flag {
	return &cli.StringFlag{Name: "user", Category: reachCategory, Usage: "run the workers as `NAME`, the application's account, since root hides permission faults"}
}

// readReach reads the targets, and the flags of reachFlags.
func readReach(c *cli.Context, words []string) ([]target.Target, transport.Reach, error) {
	reach := transport.Reach{SSH: c.String("ssh"), AgentPath: c.String("agent-path"), Sudo: c.Bool("sudo"), Timeout: c.Duration("timeout")}
	targets, err := target.ParseAll(words)
	if err != nil {
		return nil, reach, usageError{err}
	}
	if err := mustBePositive(c, "timeout"); err != nil {
		return nil, reach, err
	}
	if strings.TrimSpace(reach.SSH) == "" {
		return nil, reach, usageError{errors.New("--ssh is empty")}
	}
	if reach.Via, err = namedCommands(c, "via"); err != nil {
		return nil, reach, err
	}
	for name := range reach.Via {
		if !namesHost(targets, name) {
			return nil, reach, advice.With(usageError{fmt.Errorf("--via names %s, but no target is on that host", name)}, "add a target such as "+name+":/dir")
		}
	}
	return targets, reach, nil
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
			return nil, usageError{fmt.Errorf("--%s takes NAME=COMMAND", flag)}
		}
		if _, twice := named[name]; twice {
			return nil, usageError{fmt.Errorf("--%s names %s twice", flag, name)}
		}
		named[name] = strings.TrimSpace(command)
	}
	return named, nil
}

func mustBePositive(c *cli.Context, flags ...string) error {
	for _, flag := range flags {
		if c.IsSet(flag) && c.Duration(flag) <= 0 {
			return usageError{fmt.Errorf("--%s must be more than 0", flag)}
		}
	}
	return nil
}

// reachWords returns the flags and targets that reach the same hosts again, without secrets.
func reachWords(targets []target.Target, reach transport.Reach) []string {
	var words []string
	if reach.SSH != defaultSSH {
		words = append(words, "--ssh", secret.FromCommand(reach.SSH))
	}
	for _, name := range slices.Sorted(maps.Keys(reach.Via)) {
		words = append(words, "--via", name+"="+secret.FromCommand(reach.Via[name]))
	}
	if reach.AgentPath != "" {
		words = append(words, "--agent-path", reach.AgentPath)
	}
	if reach.Sudo {
		words = append(words, "--sudo")
	}
	for _, t := range targets {
		words = append(words, t.String())
	}
	return words
}
