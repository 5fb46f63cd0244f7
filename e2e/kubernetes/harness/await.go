package harness

import (
	"fmt"
	"testing"
	"time"
)

// Timeout bounds every wait. It is sized for a loaded machine, and only a failing test spends it.
const Timeout = 4 * time.Minute

const pollInterval = 500 * time.Millisecond

// Await polls until check returns nil, and fails the test with its last complaint if it never does.
func Await(t testing.TB, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Timeout)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s: %v", what, err)
		}
		time.Sleep(pollInterval)
	}
}

// Unless returns nil if ok holds, and otherwise a complaint for Await.
func Unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
