package harness

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// OrphanedMessages exist nowhere but in the cluster: each one's sender is gone for good,
// and its recipient is offline.
type OrphanedMessages []*Conversation

// OrphanMessages makes a new sender and recipient for each message, whose homes are therefore random.
// The options are for `pingpong init`.
func OrphanMessages(t testing.TB, profile string, count int, options ...string) OrphanedMessages {
	t.Helper()
	orphans := make(OrphanedMessages, count)
	for i := range orphans {
		orphans[i] = introduce(t, profile, options...)
		orphans[i].Send()
	}
	for _, orphan := range orphans {
		orphan.AwaitDelivery()
		orphan.Suspend()
		require.NoError(t, os.RemoveAll(orphan.alice.home))
		require.Len(t, orphan.received(), len(orphan.alice.sent)-1, "the message was read before its time")
	}
	return orphans
}

// Collect has every recipient come online, get its message and leave.
func (o OrphanedMessages) Collect() {
	for _, orphan := range o {
		orphan.bob.goOnline()
	}
	for _, orphan := range o {
		orphan.t.Helper()
		Await(orphan.t, "a message whose sender is gone", func() error {
			received := orphan.received()
			return Unless(slices.Equal(received, orphan.alice.sent), "received %q of %q", received, orphan.alice.sent)
		})
		orphan.bob.online.Stop()
	}
}

func (c *Conversation) received() []string {
	texts, _ := c.bob.history()
	return texts
}
