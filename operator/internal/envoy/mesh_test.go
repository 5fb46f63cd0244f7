package envoy_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"pingpong.dev/operator/internal/authority"
	"pingpong.dev/operator/internal/envoy/envoytest"
	"pingpong.dev/operator/internal/names"
)

const (
	session = "/pingpong.v1.Entry/Session"
	link    = "/pingpong.v1.Backend/Link"
	host    = envoytest.Host
)

var bothWays = &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}

// pod is a real Envoy on loopback, in front of a node that echoes.
type pod struct {
	t *testing.T
	*envoytest.Pod
	// node serves each stream.
	node grpc.StreamHandler
	// accepted counts the node's connections.
	accepted atomic.Int64
	// stop kills the Envoy.
	stop context.CancelFunc
}

func newPod(t *testing.T, role names.Role, ca *authority.Authority) *pod {
	laidOut, err := envoytest.NewPod(t.TempDir(), role, ca)
	require.NoError(t, err)
	return &pod{t: t, Pod: laidOut, node: echo}
}

func echo(_ any, stream grpc.ServerStream) error {
	for {
		if err := echoOne(stream); err != nil {
			return err
		}
	}
}

func echoOne(stream grpc.ServerStream) error {
	var frame wrapperspb.BytesValue
	if err := stream.RecvMsg(&frame); err != nil {
		return err
	}
	return stream.SendMsg(&frame)
}

func (p *pod) command(args ...string) *exec.Cmd {
	var ctx context.Context
	ctx, p.stop = context.WithCancel(p.t.Context())
	command, err := p.Command(ctx, args...)
	require.NoError(p.t, err, "run these tests with make test-operator")
	return command
}

func (p *pod) start() *pod {
	var log bytes.Buffer
	command := p.command()
	command.Stderr = &log

	listener, err := net.Listen("tcp", envoytest.Address(p.Ports.Node))
	require.NoError(p.t, err)
	// Like a real node, it has a wide window and takes any number of pings.
	node := grpc.NewServer(grpc.UnknownServiceHandler(p.node), grpc.StaticConnWindowSize(32<<20),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Nanosecond, PermitWithoutStream: true}))
	go func() { _ = node.Serve(countingListener{listener, &p.accepted}) }() // It returns when it is stopped.
	p.t.Cleanup(node.Stop)

	require.NoError(p.t, command.Start())
	p.t.Cleanup(func() {
		_ = command.Wait() // Killed with the test's context.
		if p.t.Failed() {
			p.t.Logf("%s:\n%s", p.Role, &log)
		}
	})
	eventually(p.t, p.Ready)
	return p
}

type countingListener struct {
	net.Listener
	accepted *atomic.Int64
}

func (l countingListener) Accept() (net.Conn, error) {
	connection, err := l.Listener.Accept()
	if err == nil {
		l.accepted.Add(1)
	}
	return connection, err
}

func (p *pod) admit(ca *authority.Authority) *pod {
	require.NoError(p.t, p.Admit(ca))
	return p
}

func (p *pod) trust(cas ...*authority.Authority) { require.NoError(p.t, p.Trust(cas...)) }

// dials makes peer the pod that this one reaches on the mesh port.
func (p *pod) dials(peer *pod) *pod {
	p.Ports.Peer = peer.Ports.Inbound
	return p
}

// asNode connects the way that an entry's node reaches a backend.
func (p *pod) asNode(backend string) *grpc.ClientConn {
	return dial(p.t, p.Ports.Egress, insecure.NewCredentials(), grpc.WithAuthority(fmt.Sprintf("%s:%d", backend, p.Ports.Peer)))
}

// call makes one exchange on a new connection to the pod's inbound port.
func (p *pod) call(method string, config *tls.Config) error {
	connection := dial(p.t, p.Ports.Inbound, credentials.NewTLS(config))
	defer connection.Close()
	_, err := open(p.t.Context(), connection, method)
	return err
}

func newAuthority(t *testing.T) *authority.Authority {
	ca, err := authority.New(envoytest.Cluster, time.Now())
	require.NoError(t, err)
	return ca
}

func issue(t *testing.T, ca *authority.Authority, subject authority.Subject) []byte {
	identity, err := envoytest.Issue(ca, subject)
	require.NoError(t, err)
	return identity
}

// trusting is the TLS of a caller without a certificate.
func trusting(ca *authority.Authority) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(ca.Root)
	return &tls.Config{RootCAs: roots, ServerName: host}
}

// presenting adds a certificate, and sends it whichever roots the server asks for.
func presenting(t *testing.T, config *tls.Config, ca *authority.Authority, role names.Role) *tls.Config {
	identity := issue(t, ca, authority.Subject{Role: role})
	pair, err := tls.X509KeyPair(identity, identity)
	require.NoError(t, err)
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	return config
}

func dial(t *testing.T, port uint32, security credentials.TransportCredentials, options ...grpc.DialOption) *grpc.ClientConn {
	connection, err := grpc.NewClient("passthrough:///"+envoytest.Address(port), append(options, grpc.WithNoProxy(), grpc.WithTransportCredentials(security))...)
	require.NoError(t, err)
	t.Cleanup(func() { connection.Close() })
	return connection
}

// open starts a stream and proves that it works.
func open(ctx context.Context, connection *grpc.ClientConn, method string) (grpc.ClientStream, error) {
	stream, err := connection.NewStream(ctx, bothWays, method)
	if err != nil {
		return nil, err
	}
	return stream, exchange(stream, 300)
}

func exchange(stream grpc.ClientStream, size int) error {
	sent, received := wrapperspb.Bytes(make([]byte, size)), &wrapperspb.BytesValue{}
	rand.Read(sent.GetValue())
	_ = stream.SendMsg(sent) // Receiving reports the cause.
	if err := stream.RecvMsg(received); err != nil {
		return err
	}
	if !bytes.Equal(sent.GetValue(), received.GetValue()) {
		return errors.New("the echo differs")
	}
	return nil
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.NoError(c, check()) }, time.Minute, 50*time.Millisecond)
}
