package envoy

import (
	"math"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// traffic is one kind of long gRPC stream.
type traffic struct {
	// window is also the most that Envoy buffers for a stream.
	window uint32
	// connectionWindow is shared by the streams of one connection.
	connectionWindow uint32
}

var (
	// Sessions are many, and their frames small.
	sessions = traffic{window: 64 << 10, connectionWindow: 32 << 20}
	// A PIR request of 600 KB must leave its client in one round trip, however long that takes.
	pirClients = traffic{window: 1 << 20, connectionWindow: 32 << 20}
	// A slow client's welcome of many megabytes keeps its stream's window full. So that such clients
	// never hold up the others, a worker's connection has room for all of its streams' windows.
	pirWorkers = traffic{window: sessions.window, connectionWindow: (streamsPerConnection + 1) * sessions.window}
	// Links are few, and each carries a whole round's batch, or tables on their way between backends.
	links = traffic{window: 8 << 20, connectionWindow: 32 << 20}
)

// streamsPerConnection folds an entry's clients into a few sockets, which Gramine needs.
const streamsPerConnection = 4096

// sessionTraffic is what a gateway receives from clients, and from entries.
func (p Proxy) sessionTraffic() (fromClients, fromEntries traffic) {
	if p.Cluster.Spec.IsPIR() {
		return pirClients, pirWorkers
	}
	return sessions, sessions
}

func (t traffic) http2() *corev3.Http2ProtocolOptions {
	return &corev3.Http2ProtocolOptions{
		MaxConcurrentStreams:        wrapperspb.UInt32(streamsPerConnection),
		InitialStreamWindowSize:     wrapperspb.UInt32(t.window),
		InitialConnectionWindowSize: wrapperspb.UInt32(t.connectionWindow),
	}
}

// http2Probed also finds a peer that vanished without closing. The pings follow a clock, not the traffic.
func (t traffic) http2Probed(interval time.Duration) *corev3.Http2ProtocolOptions {
	options := t.http2()
	options.ConnectionKeepalive = &corev3.KeepaliveSettings{
		Interval: durationpb.New(interval),
		Timeout:  durationpb.New(2 * interval),
	}
	return options
}

// withoutFloodGuards is for a connection that clients share. Envoy closes a connection on which 1,000 resets or
// 10,000 frames wait to leave, and here that is a crowd leaving, or a few rounds. The guards stay where a
// connection is one client's, and the keepalive ends this one if its peer stops reading.
func withoutFloodGuards(options *corev3.Http2ProtocolOptions) *corev3.Http2ProtocolOptions {
	options.MaxOutboundFrames = wrapperspb.UInt32(math.MaxInt32)
	options.MaxOutboundControlFrames = wrapperspb.UInt32(math.MaxInt32)
	return options
}

const (
	meshKeepalive   = 10 * time.Second
	clientKeepalive = time.Minute
)
