package reproduce

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
)

// escaped writes all but plain characters in hex. That includes "=", by which the hosts' side finds an assignment.
func escaped(data []byte) string {
	var text strings.Builder
	for _, b := range data {
		if b < ' ' || b > '~' || strings.IndexByte(`\'"=`, b) >= 0 {
			fmt.Fprintf(&text, `\x%02x`, b)
		} else {
			text.WriteByte(b)
		}
	}
	return "'" + text.String() + "'"
}

func pythonText(text string) string { return escaped([]byte(text)) }

// pythonBytes writes data that repeats itself as a product, since a probe's blocks have thousands of bytes.
func pythonBytes(data []byte) string {
	for unit := 1; unit <= 64 && 4*unit <= len(data); unit++ {
		if bytes.Equal(data[unit:], data[:len(data)-unit]) {
			product := fmt.Sprintf("b%s * %d", escaped(data[:unit]), len(data)/unit)
			if rest := data[:len(data)%unit]; len(rest) > 0 {
				product += " + b" + escaped(rest)
			}
			return product
		}
	}
	return "b" + escaped(data)
}

func pythonMode(mode, otherwise uint32) string { return fmt.Sprintf("%O", cmp.Or(mode, otherwise)) }
