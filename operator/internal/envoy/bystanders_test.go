package envoy_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"pingpong.dev/operator/internal/authority"
	"pingpong.dev/operator/internal/envoy/envoytest"
	"pingpong.dev/operator/internal/names"
)

const crowdSize = 3000

type sessions []grpc.ClientStream

// crowd opens its sessions on one connection, so closing that makes them all leave at the same moment.
func (p *pod) crowd(ca *authority.Authority) (*grpc.ClientConn, sessions) {
	connection := dial(p.t, p.Ports.Inbound, credentials.NewTLS(trusting(ca)))
	crowd := make(sessions, crowdSize)
	for i := range crowd {
		var err error
		crowd[i], err = connection.NewStream(p.t.Context(), bothWays, session)
		require.NoError(p.t, err, "session %d", i)
	}
	require.Zero(p.t, crowd.unanswered())
	return connection, crowd
}

// bystanders have a connection each, and are enough that each of the gateway's workers gets some.
func (p *pod) bystanders(ca *authority.Authority) sessions {
	bystanders := make(sessions, 40)
	for i := range bystanders {
		var err error
		bystanders[i], err = open(p.t.Context(), dial(p.t, p.Ports.Inbound, credentials.NewTLS(trusting(ca))), session)
		require.NoError(p.t, err, "bystander %d", i)
	}
	return bystanders
}

// unanswered plays a round, and counts the sessions that get no reply.
func (s sessions) unanswered() int64 {
	var failed atomic.Int64
	var group sync.WaitGroup
	for _, stream := range s {
		group.Go(func() {
			if exchange(stream, 300) != nil {
				failed.Add(1)
			}
		})
	}
	group.Wait()
	return failed.Load()
}

// countingNode echoes, and counts.
type countingNode struct{ open, echoed atomic.Int64 }

func (n *countingNode) serve(_ any, stream grpc.ServerStream) error {
	n.open.Add(1)
	defer n.open.Add(-1)
	for echoOne(stream) == nil {
		n.echoed.Add(1)
	}
	return nil
}

func (n *countingNode) awaitOnly(t *testing.T, bystanders sessions) {
	t.Helper()
	eventually(t, func() error {
		if open := n.open.Load(); open > int64(len(bystanders)) {
			return fmt.Errorf("%d streams are open", open)
		}
		return nil
	})
}

func countingEntry(t *testing.T, ca *authority.Authority) (*pod, *countingNode) {
	entry, node := newPod(t, names.Entry, ca).admit(ca), &countingNode{}
	// With one worker, whatever the sidecar could share between gateways is shared.
	entry.node, entry.Workers = node.serve, 1
	return entry.start(), node
}

func TestNobodyElseIsCutOffWhenThousandsLeaveAtOnce(t *testing.T) {
	ca := newAuthority(t)
	entry, node := countingEntry(t, ca)
	gateway := newPod(t, names.Gateway, ca).admit(ca).dials(entry).start()
	bystanders := gateway.bystanders(ca)
	connection, _ := gateway.crowd(ca)

	require.NoError(t, connection.Close())
	node.awaitOnly(t, bystanders)
	assert.Zero(t, bystanders.unanswered())
}

func TestNobodyElseIsCutOffWhenRepliesComeForThousandsWhoHaveLeft(t *testing.T) {
	ca := newAuthority(t)
	entry, node := countingEntry(t, ca)
	gateway := newPod(t, names.Gateway, ca).admit(ca)
	var replies sync.RWMutex
	gateway.Ports.Peer = relay(t, entry.Ports.Inbound, &replies)
	bystanders := gateway.start().bystanders(ca)
	connection, crowd := gateway.crowd(ca)

	// As many as a client may leave unanswered.
	const owed = 4
	replies.Lock()
	for range owed {
		for _, stream := range crowd {
			require.NoError(t, stream.SendMsg(wrapperspb.Bytes(make([]byte, 30))))
		}
	}
	eventually(t, func() error {
		if echoed := node.echoed.Load(); echoed < int64(len(bystanders)+(1+owed)*crowdSize) {
			return fmt.Errorf("%d frames are echoed", echoed)
		}
		return nil
	})
	require.NoError(t, connection.Close())
	node.awaitOnly(t, bystanders)
	replies.Unlock()
	assert.Zero(t, bystanders.unanswered())
}

func TestAGatewayThatStopsCutsOffOnlyItsOwnClients(t *testing.T) {
	ca := newAuthority(t)
	entry, node := countingEntry(t, ca)
	bystanders := newPod(t, names.Gateway, ca).admit(ca).dials(entry).start().bystanders(ca)
	stopping := newPod(t, names.Gateway, ca).admit(ca).dials(entry).start()
	stopping.crowd(ca)

	stopping.stop()
	node.awaitOnly(t, bystanders)
	assert.Zero(t, bystanders.unanswered())
}

func TestAClientThatFloodsTheGatewayWithResetsLosesOnlyItsOwnConnection(t *testing.T) {
	ca := newAuthority(t)
	entry := newPod(t, names.Entry, ca).admit(ca).start()
	gateway := newPod(t, names.Gateway, ca).admit(ca).dials(entry).start()
	bystanders := gateway.bystanders(ca)
	connection := dial(t, gateway.Ports.Inbound, credentials.NewTLS(trusting(ca)))
	held, err := open(t.Context(), connection, session)
	require.NoError(t, err)

	for i := 0; i < crowdSize && err == nil; i++ {
		ctx, reset := context.WithCancel(t.Context())
		_, _ = open(ctx, connection, session) // It fails once the guard has struck, as the held session shows.
		reset()
		err = exchange(held, 300)
	}
	require.Error(t, err, "the connection outlived the flood")
	assert.Zero(t, bystanders.unanswered())
}

// A node's HTTP/2 library answers either of these by closing the whole connection.
func TestHugeHeadersAndAPathThatIsNotTextNeverReachTheEntry(t *testing.T) {
	ca := newAuthority(t)
	entry, node := countingEntry(t, ca)
	gateway := newPod(t, names.Gateway, ca).admit(ca).dials(entry).start()
	call := func(path string, headerBytes int) error {
		ctx := metadata.AppendToOutgoingContext(t.Context(), "padding", strings.Repeat("x", headerBytes))
		_, err := open(ctx, dial(t, gateway.Ports.Inbound, credentials.NewTLS(trusting(ca))), path)
		return err
	}
	require.Error(t, call(session, 16<<10))
	require.Error(t, call(session+"\xff", 0))
	require.Error(t, call(session+"?\xff", 0))
	assert.Zero(t, node.open.Load())
	require.NoError(t, call(session, 7<<10))
}

// relay returns a port that leads to the given one. What comes back waits while replies is locked.
func relay(t *testing.T, to uint32, replies *sync.RWMutex) uint32 {
	listener, err := net.Listen("tcp", envoytest.Address(0))
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	carry := func(near net.Conn) {
		defer near.Close()
		far, err := net.Dial("tcp", envoytest.Address(to))
		if err != nil {
			return
		}
		defer far.Close()
		go func() { _, _ = io.Copy(heldWriter{near, replies}, far) }()
		_, _ = io.Copy(far, near) // A failure shows in the sessions.
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go carry(near)
		}
	}()
	return uint32(listener.Addr().(*net.TCPAddr).Port)
}

type heldWriter struct {
	io.Writer
	hold *sync.RWMutex
}

func (w heldWriter) Write(data []byte) (int, error) {
	w.hold.RLock()
	defer w.hold.RUnlock()
	return w.Writer.Write(data)
}
