package remote

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"locktrial/internal/advice"
	"locktrial/internal/agent"
	"locktrial/internal/plain"
	"locktrial/internal/secret"
	"locktrial/internal/transport"
	"locktrial/internal/wire"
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
	link    *wire.Link
	timeout time.Duration
	// life ends when the host is lost, with the reason.
	life context.Context
	end  context.CancelCauseFunc

	mu       sync.Mutex
	serial   uint32
	waiting  map[uint32]waiter
	workers  map[wire.Channel]*Worker
	heard    time.Time
	patience time.Duration
	// farewell is what the host said as it went, and quietBefore how long it had been silent then.
	farewell    string
	quietBefore time.Duration
}

type waiter struct {
	channel wire.Channel
	answer  func(wire.Frame, error)
}

func newConnection(name string, conn *transport.Conn, timeout time.Duration) *connection {
	c := &connection{
		name: name, conn: conn, link: wire.NewLink(conn, wire.NewQueue(conn)), timeout: timeout, heard: time.Now(), patience: min(timeout, longestSilence),
		waiting: map[uint32]waiter{}, workers: map[wire.Channel]*Worker{},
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
			c.parted("the connection was closed")
			c.lose(secret.FromCommand(c.conn.LastWords()))
			return
		case frame.Serial != wire.Notice:
			c.mu.Lock()
			waiter, found := c.waiting[frame.Serial]
			delete(c.waiting, frame.Serial)
			c.heard = time.Now()
			c.mu.Unlock()
			if found {
				waiter.answer(frame, nil)
			}
		default:
			words, _ := wire.Decode[string](frame) // no words are no worse
			if frame.Channel == wire.Agent {
				c.parted(words)
				c.lose(words)
			} else {
				c.workerEnded(frame.Channel, fmt.Errorf("a worker on %s ended: %s", c.name, words))
			}
		}
	}
}

func (c *connection) parted(words string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.farewell == "" && c.life.Err() == nil {
		c.farewell, c.quietBefore = words, time.Since(c.heard)
	}
}

func (c *connection) heartbeat() {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	var told time.Duration
	// Pings are counted, not timed, so that a coordinator that was itself stopped blames nobody.
	for unanswered := 0; ; unanswered++ {
		select {
		case <-c.life.Done():
			return
		case <-ticker.C:
		}
		c.mu.Lock()
		silence, patience := time.Since(c.heard), c.patience
		c.mu.Unlock()
		unanswered = min(unanswered, int(silence/pingInterval))
		if time.Duration(unanswered)*pingInterval >= patience {
			c.lose("no answer for " + plain.Duration(patience))
			return
		}
		// A host that has only just answered needs no ping, unless to learn of a new patience.
		if silence > pingInterval/5 || patience != told {
			send(c, wire.Agent, agent.Request{Op: agent.Ping, Patience: patience}, func(agent.Reply, error) {})
			told = patience
		}
	}
}

func (c *connection) lose(why string) {
	c.end(fmt.Errorf("host %s was lost: %s", c.name, why))
	c.fail(func(wire.Channel) bool { return true }, context.Cause(c.life))
}

func (c *connection) workerEnded(channel wire.Channel, why error) {
	c.mu.Lock()
	worker := c.workers[channel]
	delete(c.workers, channel)
	c.mu.Unlock()
	if worker != nil {
		worker.end(why)
	}
	c.fail(func(waitingOn wire.Channel) bool { return waitingOn == channel }, why)
}

// fail answers the requests that never will be.
func (c *connection) fail(affected func(wire.Channel) bool, why error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for serial, waiter := range c.waiting {
		if affected(waiter.channel) {
			delete(c.waiting, serial)
			waiter.answer(wire.Frame{}, why)
		}
	}
}

// send calls answer once, with the reply or the reason that none will come. answer must not block.
func send[Request, Reply any](c *connection, channel wire.Channel, request Request, answer func(Reply, error)) {
	decode := func(frame wire.Frame, err error) {
		var reply Reply
		if err == nil {
			reply, err = wire.Decode[Reply](frame)
		}
		answer(reply, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.life.Err() != nil:
		decode(wire.Frame{}, context.Cause(c.life))
	case channel != wire.Agent && c.workers[channel] == nil:
		decode(wire.Frame{}, fmt.Errorf("a worker on %s has ended", c.name))
	default:
		c.serial++
		c.waiting[c.serial] = waiter{channel, decode}
		c.link.Send(wire.Encode(channel, c.serial, request))
	}
}

// Ask has the agent do something.
func (c *connection) Ask(ctx context.Context, request agent.Request) (agent.Reply, error) {
	type outcome struct {
		reply agent.Reply
		err   error
	}
	arrives := make(chan outcome, 1)
	send(c, wire.Agent, request, func(reply agent.Reply, err error) {
		if reply.Error != "" {
			err = advice.With(fmt.Errorf("host %s: %s", c.name, reply.Error), reply.Hint)
		}
		arrives <- outcome{reply, err}
	})
	select {
	case got := <-arrives:
		return got.reply, got.err
	case <-ctx.Done():
		return agent.Reply{}, context.Cause(ctx)
	case <-time.After(c.timeout):
		return agent.Reply{}, fmt.Errorf("host %s: its agent did not answer within %s", c.name, plain.Duration(c.timeout))
	}
}

var errClosed = errors.New("the run has ended")

// Close ends the agent, and with it the workers.
func (c *connection) Close() {
	lost := c.life.Err() != nil || c.Silence() > 4*pingInterval
	c.end(errClosed)
	c.fail(func(wire.Channel) bool { return true }, errClosed)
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

// Farewell returns what the host said as it went, if anything, and how long it had been silent before.
func (c *connection) Farewell() (words string, quietBefore time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.farewell, c.quietBefore
}

// Bear lets the host and the coordinator go without news of each other for as long as a fault may
// last, since a cut may take the control channel too. Zero ends that.
func (c *connection) Bear(silence time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.patience = max(silence, min(c.timeout, longestSilence))
}
