package manager_test

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/internal/agent"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pb"
	"pingpong.dev/operator/internal/pods"
)

// quote stands in for real evidence.
type quote struct {
	SVN     int
	Binding string
}

func binding(role string, nonce, csr []byte) string {
	return fmt.Sprintf("%s %x %x", role, nonce, sha256.Sum256(csr))
}

// unjudgeableSVN is a minSvn under which the fake attestor is down.
const unjudgeableSVN = 99

type fakeAttestor struct{ pb.AttestorClient }

func (fakeAttestor) Verify(_ context.Context, request *pb.VerifyRequest, _ ...grpc.CallOption) (*pb.VerifyResponse, error) {
	var policy struct{ MinSvn int }
	if err := json.Unmarshal([]byte(request.GetPolicy()), &policy); err != nil {
		return nil, err
	}
	var evidence quote
	switch {
	case policy.MinSvn == unjudgeableSVN:
		return nil, status.Error(codes.Unavailable, "no collateral")
	case json.Unmarshal(request.GetEvidence(), &evidence) != nil || evidence.Binding != binding(request.GetRole(), request.GetNonce(), request.GetCsr()):
		return &pb.VerifyResponse{Reason: "NotBound", Message: "quote refused: it was made for something else"}, nil
	case evidence.SVN < policy.MinSvn:
		return &pb.VerifyResponse{Reason: "OldSvn", Message: "quote refused: the security version is too old"}, nil
	}
	return &pb.VerifyResponse{Admitted: true}, nil
}

var podsStarted atomic.Int32

// pod is the gateway's real agent on a loopback address of its own, with a node's answers added.
type pod struct {
	*agent.Agent
	world
	name, role, ip string
	svn            int

	mu     sync.Mutex
	layout layout
	// forgot makes it answer like a restarted process.
	forgot atomic.Bool
	// deaf makes it refuse layouts, and mute all questions.
	deaf, mute atomic.Bool
	// A backend is serving and has nothing left to take, unless these say otherwise.
	catchingUp, transferring atomic.Bool
	// A backend has room for 100 accounts.
	clients, accounts, leftOut atomic.Uint64
}

type layout struct {
	Epoch  uint64
	Shards []struct {
		Copies []string
		Stage  string
	}
	Directory []string
}

func (w world) run(name string, template corev1.PodTemplateSpec, svn int) *pod {
	p := &pod{Agent: &agent.Agent{Dir: w.t.TempDir()}, world: w, name: name, role: template.Labels[names.LabelRole], svn: svn}
	n := podsStarted.Add(1)
	p.ip = fmt.Sprintf("127.0.%d.%d", 1+n/200, 1+n%200)
	listener, err := net.Listen("tcp", net.JoinHostPort(p.ip, strconv.Itoa(controlPort)))
	require.NoError(w.t, err)

	object := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	object.Namespace, object.Name = w.namespace, name
	require.NoError(w.t, api.Create(w.t.Context(), object))
	require.NoError(w.t, p.mountTrust())
	require.NoError(w.t, api.Status().Patch(w.t.Context(), object, w.merge("status: {phase: Running, podIP: "+p.ip+"}")))

	var background sync.WaitGroup
	operator := names.OperatorHost(w.cluster())
	background.Go(func() { assert.NoError(w.t, agent.Serve(w.t.Context(), listener, p, p.trustFile(), operator)) })
	background.Go(p.kubelet)
	w.t.Cleanup(background.Wait)
	return p
}

// kubelet derives readiness from the gate, and refreshes the trust volume only when the pod is annotated.
func (p *pod) kubelet() {
	var stamp string
	for ctx := p.t.Context(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		var object corev1.Pod
		if api.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: p.name}, &object) != nil {
			return
		}
		if latest := object.Annotations[pods.AnnotationRefresh]; latest != stamp && p.mountTrust() == nil {
			stamp = latest
		}
		if gate := pods.Condition(&object, pods.Attested); gate.Status != pods.Condition(&object, corev1.PodReady).Status {
			object.Status.Conditions = []corev1.PodCondition{gate, {Type: corev1.PodReady, Status: gate.Status}}
			_ = api.Status().Update(ctx, &object) // The next turn tries again.
		}
	}
}

func (p *pod) trustFile() string { return filepath.Join(p.Dir, names.FileTrust) }

func (p *pod) mountTrust() error {
	var trust corev1.ConfigMap
	if err := api.Get(p.t.Context(), client.ObjectKey{Namespace: p.namespace, Name: "chat-trust"}, &trust); err != nil {
		return err
	}
	if err := os.WriteFile(p.trustFile()+".new", []byte(trust.Data[names.FileTrust]), 0o600); err != nil {
		return err
	}
	return os.Rename(p.trustFile()+".new", p.trustFile())
}

func (p *pod) GetStatus(ctx context.Context, request *pb.GetStatusRequest) (*pb.GetStatusResponse, error) {
	if p.forgot.Load() {
		return &pb.GetStatusResponse{}, nil
	}
	reply, err := p.Agent.GetStatus(ctx, request)
	if err != nil || p.mute.Load() {
		return nil, status.Error(codes.Unavailable, "no answer")
	}
	reply.LayoutEpoch, reply.ConnectedClients = new(p.heldLayout().Epoch), p.clients.Load()
	if names.Role(p.role).HasCopies() {
		reply.Backend = &pb.BackendStatus{
			LayoutEpoch: reply.GetLayoutEpoch(), Serving: !p.catchingUp.Load(), LinkedEntries: 1,
			Mailboxes: p.accounts.Load(), MailboxesLimit: 100, MailboxesLeftOut: p.leftOut.Load(),
		}
		if p.transferring.Load() {
			reply.Backend.MoveSources = 1
		}
	}
	return reply, nil
}

func (p *pod) StartAlone(context.Context, *pb.StartAloneRequest) (*pb.StartAloneResponse, error) {
	p.catchingUp.Store(false)
	return &pb.StartAloneResponse{}, nil
}

func (p *pod) Challenge(ctx context.Context, request *pb.ChallengeRequest) (*pb.ChallengeResponse, error) {
	reply, err := p.Agent.Challenge(ctx, request)
	if err == nil && p.role != "gateway" {
		reply.Evidence, err = json.Marshal(quote{p.svn, binding(p.role, request.GetNonce(), reply.GetCsr())})
	}
	return reply, err
}

func (p *pod) InstallCertificate(ctx context.Context, request *pb.InstallCertificateRequest) (*pb.InstallCertificateResponse, error) {
	defer p.forgot.Store(false)
	return p.Agent.InstallCertificate(ctx, request)
}

func (p *pod) OfferLayout(_ context.Context, request *pb.OfferLayoutRequest) (*pb.OfferLayoutResponse, error) {
	if p.deaf.Load() {
		return nil, status.Error(codes.Unavailable, "no answer")
	}
	var offered layout
	err := json.Unmarshal(request.GetLayout(), &offered)
	p.mu.Lock()
	defer p.mu.Unlock()
	if offered.Epoch > p.layout.Epoch {
		p.layout = offered
	}
	return &pb.OfferLayoutResponse{}, err
}

func (p *pod) heldLayout() layout {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.layout
}

// certificate is nil until the pod has one.
func (p *pod) certificate() *x509.Certificate {
	reply, _ := p.Agent.GetStatus(p.t.Context(), nil)
	certificate, _ := x509.ParseCertificate(reply.GetCertificate())
	return certificate
}

// accepts reports whether the pod's Envoy would take the certificate now.
func (p *pod) accepts(certificate *x509.Certificate) bool {
	bundle, _ := os.ReadFile(p.trustFile())
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	_, err := certificate.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
	return err == nil
}

func (p *pod) awaitGate(status corev1.ConditionStatus, reason string) {
	p.t.Helper()
	await(p.world, p.name, func(c *assert.CollectT, object *corev1.Pod) {
		gate := pods.Condition(object, pods.Attested)
		assert.Equal(c, reason, gate.Reason, gate.Message)
		assert.Equal(c, status, gate.Status)
	})
}

func (p *pod) awaitNewCertificate(old *x509.Certificate) *x509.Certificate {
	p.t.Helper()
	p.eventually(func(c *assert.CollectT) {
		assert.False(c, p.certificate().Equal(old), "%s has no new certificate", p.name)
	})
	return p.certificate()
}
