//go:build !linux

package main

import (
	"runtime"

	"github.com/urfave/cli/v2"

	"locktrial/internal/protocol/inspection"
)

// Only Linux can be a host, so elsewhere the commands that work on this machine's mounts just say so.

func hostRole([]string) (main func() error, found bool) { return nil, false }

func needsLinux(name string) *cli.Command {
	return &cli.Command{
		Name: name, Hidden: true, SkipFlagParsing: true,
		Action: func(*cli.Context) error {
			return usageErrorf("%s runs only on Linux, and this is %s", name, runtime.GOOS)
		},
	}
}

func demoCommand() *cli.Command         { return needsLinux("demo") }
func learnCommand() *cli.Command        { return needsLinux("learn") }
func traceCommand() *cli.Command        { return needsLinux("trace") }
func inspectAgentCommand() *cli.Command { return needsLinux(inspection.Command) }
