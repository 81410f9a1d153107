package agent

import "locktrial/internal/worker"

// Role returns the main function of an agent or a worker, if the process's arguments start one.
// Whatever binary connects to hosts must call it first, since agents and workers are copies of it.
func Role(args []string) (main func() error, found bool) {
	switch {
	case len(args) > 1 && args[1] == Command:
		return run, true
	case len(args) > 1 && args[1] == worker.Command:
		return func() error { return worker.Main(args[2:]) }, true
	}
	return nil, false
}
