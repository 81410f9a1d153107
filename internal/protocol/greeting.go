package protocol

import (
	"fmt"
	"io"

	"locktrial/internal/base/version"
)

// protocolVersion changes whenever the messages do, for builds that name no commit.
const protocolVersion = "protocol 5"

// Marker starts each line of the handshake, which tells it from banners and what rc files print.
const Marker = "@locktrial "

// Greet is the first thing that a subcommand started by Dial must do.
func Greet(stdout io.Writer) error {
	_, err := fmt.Fprintf(stdout, "\n%s%s %s\n", Marker, Hello, Build())
	return err
}

// Build names this binary and its protocol. Both ends must have the same.
func Build() string { return version.String() + ", " + protocolVersion }

// Hello is the word of the greeting, which is followed by the build.
const Hello = "hello"
