package envoy_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"pingpong.dev/operator/internal/authority"
	"pingpong.dev/operator/internal/envoy"
	"pingpong.dev/operator/internal/envoy/envoytest"
	"pingpong.dev/operator/internal/names"
)

func TestEnvoyAcceptsEachRolesConfigurationWithoutAWarning(t *testing.T) {
	ca := newAuthority(t)
	for _, role := range names.PodRoles {
		p := newPod(t, role, ca).admit(ca)
		dirs := p.Dirs
		p.Proxy = envoy.InPod(envoytest.Cluster, role, "cluster.local")
		p.Dirs = dirs
		output, err := p.command("--mode", "validate").CombinedOutput()
		require.NoError(t, err, "%s: %s", role, output)
		assert.NotContains(t, string(output), "[warning]", role)
	}
}

func TestTwoThousandSessionsStayOpenThroughGatewayAndSidecar(t *testing.T) {
	ca := newAuthority(t)
	entry := newPod(t, names.Entry, ca).admit(ca).start()
	gateway := newPod(t, names.Gateway, ca).admit(ca).dials(entry).start()
	client := dial(t, gateway.Ports.Inbound, credentials.NewTLS(trusting(ca)))

	streams := make([]grpc.ClientStream, 2000)
	for i := range streams {
		var err error
		streams[i], err = open(t.Context(), client, session)
		require.NoError(t, err, "stream %d", i)
	}
	for _, stream := range streams {
		require.NoError(t, exchange(stream, 300))
	}
}

func TestTheGatewayOffersOnlySessionsAndOnlyOverTLS13(t *testing.T) {
	ca := newAuthority(t)
	entry := newPod(t, names.Entry, ca).admit(ca).start()
	gateway := newPod(t, names.Gateway, ca).admit(ca).dials(entry).start()
	require.NoError(t, gateway.call(session, trusting(ca)))

	assert.Equal(t, codes.Unimplemented, status.Code(gateway.call(link, trusting(ca))))
	old := trusting(ca)
	old.MaxVersion = tls.VersionTLS12
	require.ErrorContains(t, gateway.call(session, old), "protocol version")

	for path, want := range map[string]int{"/metrics": http.StatusOK, "/config_dump": http.StatusNotFound} {
		response, err := http.Get(fmt.Sprintf("http://%s%s", envoytest.Address(gateway.Ports.Stats), path))
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, want, response.StatusCode, path)
	}
}

func TestSidecarsStartWithoutAKeyAndServeOnceTheyHaveOne(t *testing.T) {
	ca := newAuthority(t)
	backend := newPod(t, names.Backend, ca).start()
	entry := newPod(t, names.Entry, ca).dials(backend).start()
	node := entry.asNode(host)
	linked := func() error {
		stream, err := open(t.Context(), node, link)
		if err != nil {
			return err
		}
		return exchange(stream, 1<<20)
	}
	require.Error(t, linked())
	backend.admit(ca)
	require.Error(t, linked(), "the entry has no key yet")
	entry.admit(ca)
	eventually(t, linked)

	_, err := open(t.Context(), entry.asNode("127.0.0.1"), link)
	assert.Equal(t, codes.Unimplemented, status.Code(err), "only backends can be dialled")
}

func TestABackendServesOnlyEntriesAndBackendsOfItsOwnCluster(t *testing.T) {
	ca := newAuthority(t)
	backend := newPod(t, names.Backend, ca).admit(ca).start()
	require.NoError(t, backend.call(link, presenting(t, trusting(ca), ca, names.Entry)))

	for who, config := range map[string]*tls.Config{
		"no certificate":          trusting(ca),
		"a gateway":               presenting(t, trusting(ca), ca, names.Gateway),
		"the operator":            presenting(t, trusting(ca), ca, names.Operator),
		"a backend of another CA": presenting(t, trusting(ca), newAuthority(t), names.Backend),
		"an entry of another CA":  presenting(t, trusting(ca), newAuthority(t), names.Entry),
	} {
		assert.Equal(t, codes.Unavailable, status.Code(backend.call(link, config)), who)
	}
}

func TestABackendReachesAnotherThroughBothSidecarsButNoEntry(t *testing.T) {
	ca := newAuthority(t)
	source := newPod(t, names.Backend, ca).admit(ca).start()
	heir := newPod(t, names.Backend, ca).admit(ca).dials(source).start()
	stream, err := open(t.Context(), heir.asNode(host), "/pingpong.v1.Backend/Transfer")
	require.NoError(t, err)
	require.NoError(t, exchange(stream, 1<<20))

	entry := newPod(t, names.Entry, ca).admit(ca).start()
	require.NoError(t, entry.call(session, presenting(t, trusting(ca), ca, names.Gateway)))
	assert.Equal(t, codes.Unavailable, status.Code(entry.call(session, presenting(t, trusting(ca), ca, names.Backend))))
}

func TestEntriesAndItsOwnCopiesReachTheDirectoryAndNoBackendTalksToItOrStandsInForIt(t *testing.T) {
	ca := newAuthority(t)
	directory, backend := newPod(t, names.Directory, ca).admit(ca).start(), newPod(t, names.Backend, ca).admit(ca).start()
	dialAsDirectory := func(caller names.Role, callee *pod) error {
		p := newPod(t, caller, ca).admit(ca).dials(callee)
		p.CopyHosts = map[names.Role]string{names.Directory: host, names.Backend: "backend.test"}
		_, err := open(t.Context(), p.start().asNode(host), link)
		return err
	}
	require.NoError(t, dialAsDirectory(names.Entry, directory))
	require.NoError(t, dialAsDirectory(names.Directory, directory))
	assert.Equal(t, codes.Unavailable, status.Code(dialAsDirectory(names.Entry, backend)))

	for _, role := range []names.Role{names.Backend, names.Gateway} {
		assert.Equal(t, codes.Unavailable, status.Code(directory.call(link, presenting(t, trusting(ca), ca, role))), role)
	}
	assert.Equal(t, codes.Unavailable, status.Code(backend.call(link, presenting(t, trusting(ca), ca, names.Directory))))
}

func TestOnlyAGatewayGetsASocketOfAnEntrysNode(t *testing.T) {
	ca := newAuthority(t)
	entry := newPod(t, names.Entry, ca).admit(ca).start()
	for who, config := range map[string]*tls.Config{
		"no certificate":          trusting(ca),
		"an entry":                presenting(t, trusting(ca), ca, names.Entry),
		"a gateway of another CA": presenting(t, trusting(ca), newAuthority(t), names.Gateway),
	} {
		assert.Equal(t, codes.Unavailable, status.Code(entry.call(session, config)), who)
	}
	require.NoError(t, entry.call(session, presenting(t, trusting(ca), ca, names.Gateway)))
	assert.EqualValues(t, 1, entry.accepted.Load())
}

func TestAnEntryDropsAGatewayThatHasVanishedAndKeepsOneWhoseClientsAreQuiet(t *testing.T) {
	t.Parallel() // It only waits.
	ca := newAuthority(t)
	entry := newPod(t, names.Entry, ca).admit(ca).start()
	gateway := newPod(t, names.Gateway, ca).admit(ca).dials(entry).start()
	quiet, err := open(t.Context(), dial(t, gateway.Ports.Inbound, credentials.NewTLS(trusting(ca))), session)
	require.NoError(t, err)

	// This caller sends no pings.
	asGateway := credentials.NewTLS(presenting(t, trusting(ca), ca, names.Gateway))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	vanished, err := open(ctx, dial(t, entry.Ports.Inbound, asGateway), session)
	require.NoError(t, err)
	assert.Equal(t, codes.Unavailable, status.Code(vanished.RecvMsg(&wrapperspb.BytesValue{})))
	require.NoError(t, exchange(quiet, 300))
}

func TestAnEntryLinksOnlyToTheBackendThatItDialled(t *testing.T) {
	ca := newAuthority(t)
	for subject, accepted := range map[authority.Subject]bool{
		{Role: names.Backend, Host: host}:           true,
		{Role: names.Backend, Host: "another.copy"}: false,
		{Role: names.Entry, Host: host}:             false,
	} {
		backend := newPod(t, names.Backend, ca)
		require.NoError(t, envoytest.Replace(backend.Dirs.Identity, names.FileIdentity, issue(t, ca, subject)))
		entry := newPod(t, names.Entry, ca).admit(ca).dials(backend.start()).start()
		_, err := open(t.Context(), entry.asNode(host), link)
		assert.Equal(t, accepted, err == nil, "%+v: %v", subject, err)
	}
}

func TestALinkOutlivesARotationOfTheCAWhileTheOldRootStopsWorking(t *testing.T) {
	old, next := newAuthority(t), newAuthority(t)
	backend := newPod(t, names.Backend, old).admit(old).start()
	entry := newPod(t, names.Entry, old).admit(old).dials(backend).start()
	stream, err := open(t.Context(), entry.asNode(host), link)
	require.NoError(t, err)

	for _, p := range []*pod{backend, entry} {
		p.trust(next, old)
		p.admit(next)
	}
	oldCaller := presenting(t, trusting(next), old, names.Entry)
	eventually(t, func() error { return backend.call(link, oldCaller) })

	backend.trust(next)
	eventually(t, func() error {
		if backend.call(link, oldCaller) == nil {
			return errors.New("the old root still works")
		}
		return nil
	})
	require.NoError(t, backend.call(link, presenting(t, trusting(next), next, names.Entry)))
	require.NoError(t, exchange(stream, 300))
}
