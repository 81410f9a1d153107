// Package protocol is all that the coordinator and the hosts share: the greeting, the frames that
// carry JSON messages over stdio, and the requests that an agent answers itself.
package protocol

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"sync"
)

// Channel names whom a frame is for or from: the agent, or one of its workers.
type Channel uint32

// AgentChannel is the channel of the agent itself.
const AgentChannel Channel = 0

// Notice is the serial number of a frame that answers no request: it says why its sender has ended.
const Notice = 0

const (
	headerSize = 12
	maxPayload = 64 << 20
)

// Frame is one message. A reply has its request's Serial.
type Frame struct {
	Channel Channel
	Serial  uint32
	Payload []byte
}

// Encode puts a message in a frame, as JSON.
func Encode[Message any](channel Channel, serial uint32, message Message) Frame {
	payload, err := json.Marshal(message)
	if err != nil {
		panic(fmt.Sprintf("%T cannot be a message: %v", message, err))
	}
	return Frame{channel, serial, payload}
}

// Decode returns a frame's message.
func Decode[Message any](frame Frame) (message Message, err error) {
	err = json.Unmarshal(frame.Payload, &message)
	return message, err
}

// Link is one end of a connection. Only one goroutine may call Receive.
type Link struct {
	in  *bufio.Reader
	out io.Writer

	mu sync.Mutex
}

// NewLink returns a link over two streams.
func NewLink(in io.Reader, out io.Writer) *Link { return &Link{in: bufio.NewReader(in), out: out} }

// Send writes a frame. A broken connection shows in Receive.
func (l *Link) Send(frame Frame) {
	bytes := make([]byte, 0, headerSize+len(frame.Payload))
	for _, field := range []uint32{uint32(len(frame.Payload)), uint32(frame.Channel), frame.Serial} {
		bytes = binary.BigEndian.AppendUint32(bytes, field)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.out.Write(append(bytes, frame.Payload...))
}

// Receive returns the next frame.
func (l *Link) Receive() (Frame, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(l.in, header[:]); err != nil {
		return Frame{}, err
	}
	size := binary.BigEndian.Uint32(header[0:])
	if size > maxPayload {
		return Frame{}, fmt.Errorf("something else wrote to the control channel: %q", header)
	}
	frame := Frame{Channel(binary.BigEndian.Uint32(header[4:])), binary.BigEndian.Uint32(header[8:]), make([]byte, size)}
	_, err := io.ReadFull(l.in, frame.Payload)
	return frame, err
}
