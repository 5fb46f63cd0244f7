package harness

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const alicesName = "alice.example"

// MeetByName is NewConversation for two who pass no link: Alice claims a name, and Bob finds it and asks her.
func MeetByName(t testing.TB, profile string) *Conversation {
	t.Helper()
	c := &Conversation{t, newClient(t, profile, "bob"), newClient(t, profile, "alice")}
	c.Resume()
	c.AwaitAliceFound(false)
	c.alice.pingpong("name", "claim", alicesName)
	require.NoError(t, c.FindsAlice(true))

	const note = "we met at the fair"
	c.bob.pingpong("request", alicesName, "--as", "alice", "--note", note)
	var request struct {
		ID   json.RawMessage
		Note string
	}
	Await(t, "Bob's request", func() error { return json.Unmarshal([]byte(c.alice.pingpong("requests", "--json")), &request) })
	require.Equal(t, note, request.Note)
	c.alice.pingpong("requests", "accept", strings.Trim(string(request.ID), `"`), "bob")
	c.Exchange()
	return c
}

// FindsAlice has Bob look her name up, and returns nil if the directory answers as expected.
func (c *Conversation) FindsAlice(expected bool) error {
	// The exit status says whether she was found, which the output says too.
	output, err := Try("", Binary("pingpong"), "--home", c.bob.home, "find", alicesName, "--json")
	var result struct{ Found *bool }
	if json.Unmarshal([]byte(output), &result) != nil || result.Found == nil {
		return fmt.Errorf("the lookup gave no answer, but %q: %w", output, err)
	}
	return Unless(*result.Found == expected, "the lookup gave %s", output)
}

// AwaitAliceFound repeats FindsAlice until it holds.
func (c *Conversation) AwaitAliceFound(expected bool) {
	c.t.Helper()
	Await(c.t, fmt.Sprint("a lookup of Alice to give ", expected), func() error { return c.FindsAlice(expected) })
}

// WithoutAlice takes her offline meanwhile, so that she cannot publish her name again.
func (c *Conversation) WithoutAlice(meanwhile func()) {
	c.alice.online.Stop()
	meanwhile()
	c.alice.goOnline()
}
