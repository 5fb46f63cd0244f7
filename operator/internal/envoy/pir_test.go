package envoy_test

import (
	"testing"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	httpv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/encoding/protojson"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/envoy"
	"pingpong.dev/operator/internal/names"
)

func TestAPIRGatewayTakesARequestInOneWindowAndHasRoomForEveryStalledStream(t *testing.T) {
	const request = 600_000
	ca := newAuthority(t)
	gateway := newPod(t, names.Gateway, ca).admit(ca).dials(newPod(t, names.Entry, ca).admit(ca).start())
	gateway.Cluster = gateway.Cluster.DeepCopy()
	gateway.Cluster.Spec.Mode = v1alpha1.ModePIR

	var (
		config  bootstrapv3.Bootstrap
		public  hcmv3.HttpConnectionManager
		workers httpv3.HttpProtocolOptions
	)
	require.NoError(t, protojson.Unmarshal([]byte(gateway.Files()[envoy.FileBootstrap]), &config))
	resources := config.GetStaticResources()
	require.NoError(t, resources.GetListeners()[1].GetFilterChains()[0].GetFilters()[0].GetTypedConfig().UnmarshalTo(&public))
	require.NoError(t, resources.GetClusters()[1].GetTypedExtensionProtocolOptions()[string(workers.ProtoReflect().Descriptor().FullName())].UnmarshalTo(&workers))
	assert.Greater(t, int(public.GetHttp2ProtocolOptions().GetInitialStreamWindowSize().GetValue()), request)
	shared := workers.GetExplicitHttpConfig().GetHttp2ProtocolOptions()
	assert.Greater(t, shared.GetInitialConnectionWindowSize().GetValue()/shared.GetInitialStreamWindowSize().GetValue(), shared.GetMaxConcurrentStreams().GetValue())

	stream, err := open(t.Context(), dial(t, gateway.start().Ports.Inbound, credentials.NewTLS(trusting(ca))), session)
	require.NoError(t, err)
	require.NoError(t, exchange(stream, request))
}
