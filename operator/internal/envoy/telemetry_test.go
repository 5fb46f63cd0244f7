package envoy_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pingpong.dev/operator/internal/envoy/envoytest"
	"pingpong.dev/operator/internal/names"
)

func (p *pod) statsPage(path string) (int, string) {
	response, err := http.Get(fmt.Sprintf("http://%s%s", envoytest.Address(p.Ports.Stats), path))
	require.NoError(p.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(p.t, err)
	return response.StatusCode, string(body)
}

func TestAScraperGetsTotalsAndCannotAskForMore(t *testing.T) {
	ca := newAuthority(t)
	backend := newPod(t, names.Backend, ca).admit(ca).start()
	require.NoError(t, backend.call(link, presenting(t, trusting(ca), ca, names.Entry)))

	_, page := backend.statsPage("/metrics")
	assert.Contains(t, page, `envoy_http_downstream_rq_total{envoy_http_conn_manager_prefix="mesh"} 1`)
	assert.Contains(t, page, "envoy_listener_ssl_fail_verify_san{")
	assert.NotContains(t, page, "histogram", "a sample would be the length of one stream")

	for _, path := range []string{"/metrics?&filter=.", "/stats/prometheus", "/stats", "/clusters"} {
		status, _ := backend.statsPage(path)
		assert.Equal(t, http.StatusNotFound, status, path)
	}
}

func TestAnEntrysSidecarCountsConnectionsAndBytesAndTheGatewayCountsItsStreams(t *testing.T) {
	ca := newAuthority(t)
	entry := newPod(t, names.Entry, ca).admit(ca).start()
	gateway := newPod(t, names.Gateway, ca).admit(ca).dials(entry).start()
	require.NoError(t, gateway.call(session, trusting(ca)))

	_, page := entry.statsPage("/metrics")
	for _, total := range []string{"total", "rx_bytes_total", "tx_bytes_total"} {
		assert.Regexp(t, `envoy_tcp_downstream_cx_`+total+`\{envoy_tcp_prefix="mesh"\} [1-9]`, page)
	}
	assert.Regexp(t, fmt.Sprintf(`envoy_listener_downstream_cx_active\{\S+_%d"\} 1`, entry.Ports.Inbound), page)
	_, page = gateway.statsPage("/metrics")
	assert.Contains(t, page, `envoy_cluster_upstream_rq_total{envoy_cluster_name="entries"} 1`)
	assert.Regexp(t, `envoy_cluster_upstream_rq_xx\{\S*envoy_response_code_class="2"\S*\} 1`, page)
	assert.NotContains(t, page, "histogram")
}

func TestEnvoyLogsJSON(t *testing.T) {
	command := newPod(t, names.Gateway, newAuthority(t)).command("--mode", "validate")
	command.Args[len(command.Args)-1] = "info" // At the pods' level, a healthy Envoy says nothing.
	var log strings.Builder
	command.Stderr = &log
	require.NoError(t, command.Run(), &log)

	require.NotEmpty(t, log.String())
	for line := range strings.Lines(log.String()) {
		var record struct{ Time, Level, Msg string }
		require.NoError(t, json.Unmarshal([]byte(line), &record), line)
		assert.NotContains(t, []string{record.Time, record.Level, record.Msg}, "", line)
	}
}
