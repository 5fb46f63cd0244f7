package agent_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pingpong.dev/operator/internal/agent"
)

func TestAWatchEndsWhenTheFileHoldsSomethingElseAndNotWhenItIsOnlyMadeAgain(t *testing.T) {
	file := filepath.Join(t.TempDir(), "keys")
	write := func(content string) { require.NoError(t, os.WriteFile(file, []byte(content), 0o600)) }
	// With this context, a watch looks once.
	ended, end := context.WithCancel(t.Context())
	end()

	sinceMissing := agent.Watch(file, time.Millisecond)
	write("one")
	assert.True(t, sinceMissing(ended))

	changed := agent.Watch(file, time.Millisecond)
	require.NoError(t, os.Remove(file))
	assert.False(t, changed(ended))
	write("one")
	assert.False(t, changed(ended))
	write("")
	assert.True(t, changed(ended), "the last issuer is gone")
}
