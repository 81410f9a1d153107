// Package seeded runs property tests with a fixed seed, so that they give the same result each time.
// Only tests import it.
package seeded

import (
	"cmp"
	"flag"
	"os"
	"testing"

	"pgregory.net/rapid"
)

// Check is rapid.Check with seed 1. TEST_SEED=N chooses another seed, and TEST_SEED=0 a random one.
// The flag -rapid.seed, which rapid prints after a failure, wins over both.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	// Every test reads the variable, because go test keys its cache on the variables that were read.
	wanted := cmp.Or(os.Getenv("TEST_SEED"), "1")
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set(wanted); err != nil {
			t.Fatalf("TEST_SEED=%s: want a whole number, 0 or more", wanted)
		}
	}
	rapid.Check(t, property)
}
