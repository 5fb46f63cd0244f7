package manifests

import (
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"pingpong.dev/operator/api/v1alpha1"
)

// reaches evaluates a policy for a TCP connection to an address that is no server's pod, as Kubernetes defines it.
func reaches(policy *networkingv1.NetworkPolicy, target netip.AddrPort) bool {
	covers := func(text string) bool { return netip.MustParsePrefix(text).Contains(target.Addr()) }
	return slices.ContainsFunc(policy.Spec.Egress, func(rule networkingv1.NetworkPolicyEgressRule) bool {
		peer := len(rule.To) == 0 || slices.ContainsFunc(rule.To, func(peer networkingv1.NetworkPolicyPeer) bool {
			return peer.IPBlock != nil && covers(peer.IPBlock.CIDR) && !slices.ContainsFunc(peer.IPBlock.Except, covers)
		})
		return peer && (len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, func(port networkingv1.NetworkPolicyPort) bool {
			return *port.Protocol == corev1.ProtocolTCP && (port.Port == nil || port.Port.IntValue() == int(target.Port()))
		}))
	})
}

func assertReach(t *testing.T, policy *networkingv1.NetworkPolicy, open, closed string) {
	t.Helper()
	for _, target := range strings.Fields(open) {
		assert.True(t, reaches(policy, netip.MustParseAddrPort(target)), "%s is closed", target)
	}
	for _, target := range strings.Fields(closed) {
		assert.False(t, reaches(policy, netip.MustParseAddrPort(target)), "%s is open", target)
	}
}

func relaySet(t *testing.T, spec string) ServerSet {
	relay := &v1alpha1.PingPongRelay{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &relay.Spec))
	relay.Spec.Roster = "\ufeff" + `{"version": 1, "relay": {"key": "aa", "address": "relay.example:7100"},
		"guards": [{"key": "bb", "address": "10.5.0.1:7201"}, {"key": "cc", "address": "guard.example:7202"}]}`
	machine := corev1.Node{Spec: corev1.NodeSpec{PodCIDRs: []string{"12.1.0.0/24", "2a01:1::/64"}}}
	machine.Status.Addresses = []corev1.NodeAddress{{Address: "node1"}, {Address: "10.0.0.4"}, {Address: "12.0.0.1"}}
	return ServerSet{Server: relay, Machines: []corev1.Node{machine}}
}

func TestARelaysPolicyOpensThePublicInternetAndItsGuardsAndNothingOfTheCluster(t *testing.T) {
	for name, c := range map[string]struct{ spec, open, closed string }{
		"by default": {"{}", "11.0.0.1:443 12.0.0.2:22 10.5.0.1:7201",
			"10.96.0.1:443 10.5.0.1:7202 10.5.0.2:7201 172.20.0.1:80 192.168.0.1:80 198.18.0.1:80 100.64.0.1:80 169.254.169.254:80 168.63.129.16:80 " +
				"34.118.224.1:443 12.0.0.1:10250 12.1.0.9:80 [2a00::1]:443 [fd00::1]:443"},
		"with IPv6":                {"exit: {ipv6: true}", "[2a00::1]:443", "[2a01:1::9]:80 [fd00::1]:443 [2002:a00:1::]:80"},
		"deny wins over allow":     {"exit: {allow: [10.1.0.0/16, 10.2.0.0/24], deny: [10.1.2.0/24, 10.2.0.0/16, 11.0.0.0/8]}", "10.1.1.1:80 13.0.0.1:80", "10.1.2.3:80 10.2.0.1:80 11.0.0.1:80"},
		"with no exit at all":      {"exit: {deny: [0.0.0.0/0]}", "10.5.0.1:7201", "11.0.0.1:443 10.0.0.1:80 [2a00::1]:443"},
		"guards' ranges, one port": {"guardRanges: [10.6.0.0/16]", "10.6.0.1:7202", "10.6.0.1:80"},
	} {
		t.Run(name, func(t *testing.T) { assertReach(t, relaySet(t, c.spec).NetworkPolicy(), c.open, c.closed) })
	}
}

func TestThePolicyKnowsTheSameSpecialRangesAsTheRelaysOwnRule(t *testing.T) {
	source, err := os.ReadFile("../../../services/relay/core/src/exit_rule.rs")
	require.NoError(t, err)
	for name, ours := range map[string][]netip.Prefix{"UNICAST": {allIPv4, globalIPv6}, "SPECIAL": notPublic} {
		theirs := regexp.MustCompile(`static ` + name + `:[^"]*"([^"]*)"`).FindSubmatch(source)
		require.NotNil(t, theirs, "the relay's rule no longer has %s", name)
		assert.ElementsMatch(t, strings.Fields(strings.ReplaceAll(string(theirs[1]), `\`, "")), texts(ours), name)
	}
}

func TestTheRelayIsGivenTheSameRangesAsItsPolicy(t *testing.T) {
	variables := func(spec string) map[string]string { return environment(relaySet(t, spec).pod().Spec.Containers[0]) }
	assert.Equal(t, "2000::/3", variables("{}")["PINGPONG_DENY_EXIT"])
	assert.NotContains(t, variables("exit: {ipv6: true}"), "PINGPONG_DENY_EXIT")
	assert.Subset(t, variables("exit: {allow: [10.1.2.3/16, 10.2.0.0/16], deny: [11.0.0.0/8]}"),
		map[string]string{"PINGPONG_ALLOW_EXIT": "10.1.0.0/16,10.2.0.0/16", "PINGPONG_DENY_EXIT": "11.0.0.0/8,2000::/3"})
}

func TestSideACallsOnlyItsPeersPortAndSideBNobody(t *testing.T) {
	policy := func(side v1alpha1.Side, url string) *networkingv1.NetworkPolicy {
		return ServerSet{Server: &v1alpha1.PingPongDropServer{Spec: v1alpha1.DropServerSpec{Side: side, Peer: &v1alpha1.DropPeer{URL: url}}}}.NetworkPolicy()
	}
	assertReach(t, policy("A", "https://b.example/box"), "11.0.0.1:443", "11.0.0.1:80")
	assertReach(t, policy("A", "http://[fd00::1]:8080"), "[fd00::1]:8080", "[fd00::1]:80")
	assert.Empty(t, policy("B", "https://a.example").Spec.Egress)
	assert.Contains(t, policy("B", "").Spec.PolicyTypes, networkingv1.PolicyTypeEgress)
}
