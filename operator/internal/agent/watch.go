package agent

import (
	"bytes"
	"context"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Watch reads a file, and returns a function that is true once the file holds something else, or false
// when its context ends. A file that goes missing has not changed: its Secret may be on its way back.
func Watch(file string, interval time.Duration) (changed func(context.Context) bool) {
	first, _ := os.ReadFile(file) //nolint:gosec // The path is this program's own flag. A missing file counts as empty.
	return func(ctx context.Context) bool {
		return wait.PollUntilContextCancel(ctx, interval, true, func(context.Context) (bool, error) {
			now, err := os.ReadFile(file) //nolint:gosec // As above.
			return err == nil && !bytes.Equal(now, first), nil
		}) == nil
	}
}
