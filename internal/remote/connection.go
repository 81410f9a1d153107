package remote

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"locktrial/internal/protocol"
	"locktrial/internal/remote/transport"
	"locktrial/internal/ui"
)

const (
	pingInterval = 500 * time.Millisecond
	// longestSilence is how long a host may leave pings unanswered, unless the timeout is shorter.
	longestSilence = 30 * time.Second
)

// connection is the control channel to one agent.
type connection struct {
	name    string
	conn    *transport.Conn
	link    *protocol.Link
	timeout time.Duration
	// life ends when the host is lost, with the reason.
	life context.Context
	end  context.CancelCauseFunc

	mu         sync.Mutex
	serial     uint32
	waiting    map[uint32]waiter
	workers    map[protocol.Channel]*Worker
	heard      time.Time
	maxSilence time.Duration
	// exitMessage is the reason that the agent gave for exiting, and quietBefore the silence before it.
	exitMessage string
	quietBefore time.Duration
}

type waiter struct {
	channel protocol.Channel
	answer  func(protocol.Frame, error)
}

func newConnection(name string, conn *transport.Conn, timeout time.Duration) *connection {
	c := &connection{
		name: name, conn: conn, link: protocol.NewLink(conn, newWriteQueue(conn)), timeout: timeout, heard: time.Now(), maxSilence: min(timeout, longestSilence),
		waiting: map[uint32]waiter{}, workers: map[protocol.Channel]*Worker{},
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	go c.receive()
	go c.heartbeat()
	return c
}

func (c *connection) receive() {
	for {
		frame, err := c.link.Receive()
		switch {
		case err != nil:
			c.noteExit("the connection was closed")
			c.lose(c.conn.ExitReason())
			return
		case frame.Serial != protocol.Notice:
			c.mu.Lock()
			waiter, found := c.waiting[frame.Serial]
			delete(c.waiting, frame.Serial)
			c.heard = time.Now()
			c.mu.Unlock()
			if found {
				waiter.answer(frame, nil)
			}
		default:
			message, _ := protocol.Decode[string](frame) // no message are no worse
			if frame.Channel == protocol.AgentChannel {
				c.noteExit(message)
				c.lose(message)
			} else {
				c.workerEnded(frame.Channel, fmt.Errorf("a worker on %s ended: %s", c.name, message))
			}
		}
	}
}

func (c *connection) noteExit(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.exitMessage == "" && c.life.Err() == nil {
		c.exitMessage, c.quietBefore = message, time.Since(c.heard)
	}
}

func (c *connection) heartbeat() {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	var told time.Duration
	// Count pings rather than time, so that a coordinator that was suspended does not blame the host.
	for unanswered := 0; ; unanswered++ {
		select {
		case <-c.life.Done():
			return
		case <-ticker.C:
		}
		c.mu.Lock()
		silence, limit := time.Since(c.heard), c.maxSilence
		c.mu.Unlock()
		unanswered = min(unanswered, int(silence/pingInterval))
		if time.Duration(unanswered)*pingInterval >= limit {
			c.lose("no answer for " + ui.Duration(limit))
			return
		}
		// Skip the ping if the host has just answered, unless the agent must learn a new timeout.
		if silence > pingInterval/5 || limit != told {
			send(c, protocol.AgentChannel, protocol.AgentRequest{Op: protocol.Ping, Timeout: limit}, func(protocol.AgentReply, error) {})
			told = limit
		}
	}
}

func (c *connection) lose(why string) {
	c.end(fmt.Errorf("host %s was lost: %s", c.name, why))
	c.fail(func(protocol.Channel) bool { return true }, context.Cause(c.life))
}

func (c *connection) workerEnded(channel protocol.Channel, why error) {
	c.mu.Lock()
	worker := c.workers[channel]
	delete(c.workers, channel)
	c.mu.Unlock()
	if worker != nil {
		worker.end(why)
	}
	c.fail(func(waitingOn protocol.Channel) bool { return waitingOn == channel }, why)
}

// fail gives an error to the waiting requests of the affected channels.
func (c *connection) fail(affected func(protocol.Channel) bool, why error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for serial, waiter := range c.waiting {
		if affected(waiter.channel) {
			delete(c.waiting, serial)
			waiter.answer(protocol.Frame{}, why)
		}
	}
}

// send calls answer once, with the reply or the reason that none will come. answer must not block.
func send[Request, Reply any](c *connection, channel protocol.Channel, request Request, answer func(Reply, error)) {
	decode := func(frame protocol.Frame, err error) {
		var reply Reply
		if err == nil {
			reply, err = protocol.Decode[Reply](frame)
		}
		answer(reply, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.life.Err() != nil:
		decode(protocol.Frame{}, context.Cause(c.life))
	case channel != protocol.AgentChannel && c.workers[channel] == nil:
		decode(protocol.Frame{}, fmt.Errorf("a worker on %s has ended", c.name))
	default:
		c.serial++
		c.waiting[c.serial] = waiter{channel, decode}
		c.link.Send(protocol.Encode(channel, c.serial, request))
	}
}

// Ask has the agent do something.
func (c *connection) Ask(ctx context.Context, request protocol.AgentRequest) (protocol.AgentReply, error) {
	type outcome struct {
		reply protocol.AgentReply
		err   error
	}
	arrives := make(chan outcome, 1)
	send(c, protocol.AgentChannel, request, func(reply protocol.AgentReply, err error) {
		if reply.Error != "" {
			err = ui.WithHint(fmt.Errorf("host %s: %s", c.name, reply.Error), reply.Hint)
		}
		arrives <- outcome{reply, err}
	})
	select {
	case got := <-arrives:
		return got.reply, got.err
	case <-ctx.Done():
		return protocol.AgentReply{}, context.Cause(ctx)
	case <-time.After(c.timeout):
		return protocol.AgentReply{}, fmt.Errorf("host %s: its agent did not answer within %s", c.name, ui.Duration(c.timeout))
	}
}

var errClosed = errors.New("the run has ended")

// Close ends the agent, and with it the workers.
func (c *connection) Close() {
	lost := c.life.Err() != nil || c.Silence() > 4*pingInterval
	c.end(errClosed)
	c.fail(func(protocol.Channel) bool { return true }, errClosed)
	if lost {
		c.conn.Abort()
	} else {
		c.conn.Close()
	}
}

// Silence returns the time since the host last answered anything.
func (c *connection) Silence() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.heard)
}

// ExitMessage returns the agent's reason for exiting, if any, and how long it had been silent before.
func (c *connection) ExitMessage() (message string, quietBefore time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.exitMessage, c.quietBefore
}

// AllowSilence raises the heartbeat timeout at both ends, since a partition may cut the control channel too. Zero
// restores the default.
func (c *connection) AllowSilence(silence time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.maxSilence = max(silence, min(c.timeout, longestSilence))
}
