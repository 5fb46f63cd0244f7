package harness

import (
	"encoding/json"
	"fmt"
	"net/url"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// Profile writes the profile that the operator published to a file, and returns its path. From
// outside the cluster's network, its address is replaced by a forwarded port.
func (c Cluster) Profile() string {
	c.t.Helper()
	if !isLocal() {
		return c.ForwardedProfile()
	}
	return WriteFile(c.t, "profile.json", c.publishedProfile())
}

// ForwardedProfile is Profile for a client that comes through `kubectl port-forward`.
func (c Cluster) ForwardedProfile() string {
	c.t.Helper()
	var profile map[string]any
	require.NoError(c.t, json.Unmarshal([]byte(c.publishedProfile()), &profile))
	if profile["tlsServerName"] == nil {
		address, err := url.Parse(fmt.Sprint(profile["addresses"].([]any)[0]))
		require.NoError(c.t, err)
		profile["tlsServerName"] = address.Hostname()
	}
	profile["addresses"] = []string{"https://" + c.Forward("service/chat-gateway", 443)}
	encoded, err := json.Marshal(profile)
	require.NoError(c.t, err)
	return WriteFile(c.t, "profile.json", string(encoded))
}

func (c Cluster) publishedProfile() string {
	return Get[corev1.ConfigMap](c.Namespace, "configmap", "chat-profile").Data["profile.json"]
}
