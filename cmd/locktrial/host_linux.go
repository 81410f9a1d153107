package main

import (
	"github.com/urfave/cli/v2"

	"locktrial/internal/host/agent"
	"locktrial/internal/host/holders"
	"locktrial/internal/protocol/inspection"
)

var hostRole = agent.Role

func inspectAgentCommand() *cli.Command {
	return &cli.Command{
		Name:   inspection.Command,
		Hidden: true,
		Action: func(c *cli.Context) error { return holders.Serve(c.App.Reader, c.App.Writer) },
	}
}
