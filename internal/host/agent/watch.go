package agent

import (
	"errors"

	"github.com/moby/sys/mountinfo"

	"locktrial/internal/base/proc"
	"locktrial/internal/host/activity"
	"locktrial/internal/protocol"
)

// startWatch starts a watch that lasts until the agent exits.
func (a *agent) startWatch(mount *mountinfo.Info, store protocol.Store) error {
	session, err := activity.Start(mount, store)
	a.watch.Store(session)
	return err
}

func (a *agent) reportActivity() (protocol.Activity, error) {
	session := a.watch.Load()
	if session == nil {
		return protocol.Activity{}, errors.New("no watch was started")
	}
	return session.Report()
}

func (a *agent) watches(file proc.File) bool {
	session := a.watch.Load()
	return session != nil && session.Watches(file)
}
