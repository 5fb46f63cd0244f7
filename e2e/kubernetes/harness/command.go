// Package harness drives Kubernetes, Helm and the pingpong client as a user does: through their
// command lines. Whatever it makes for a test is removed when that test ends.
package harness

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Path returns the absolute path of a file in the checkout.
func Path(relative string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "../../..", relative)
}

// Binary returns the path of one of the product's programs, which are in bin/ unless E2E_BIN says otherwise.
func Binary(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("E2E_BIN"), Path("bin")), name)
}

// Try runs a program to its end and returns its output. The error carries what it wrote to standard error.
func Try(input, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Timeout+time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s %s: %w: %s", filepath.Base(program), strings.Join(args, " "), err, &stderr)
	}
	return stdout.String(), nil
}

// Run is Try for a program that must succeed.
func Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	output, err := Try("", program, args...)
	require.NoError(t, err, output)
	return output
}

func lastLines(text string, count int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}

// WriteFile writes a file that lasts as long as the test, and returns its path.
func WriteFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
