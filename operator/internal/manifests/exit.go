package manifests

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/names"
)

// These repeat the relay's own rule, which judges first. A test holds the two together.
var (
	allIPv4, globalIPv6 = netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("2000::/3")

	notPublic = prefixes([]string{
		"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "168.63.129.16/32", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24",
		"192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
		"34.118.224.0/20", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
	})
)

func denied(exit v1alpha1.Exit) []netip.Prefix {
	if exit.IPv6 {
		return prefixes(exit.Deny)
	}
	return append(prefixes(exit.Deny), globalIPv6)
}

// relayEgress is the second wall around the exit, which holds if the relay itself is taken over.
func relayEgress(spec v1alpha1.RelaySpec, machines []corev1.Node) []networkingv1.NetworkPolicyEgressRule {
	roster, err := formats.ParseRoster(spec.Roster)
	if err != nil {
		return nil
	}
	rules := []networkingv1.NetworkPolicyEgressRule{toDNS(), toServers(names.GuardKind)}
	allow := func(peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort) {
		// A rule that names no peer would allow everything.
		if len(peers) > 0 {
			rules = append(rules, networkingv1.NetworkPolicyEgressRule{To: peers, Ports: ports})
		}
	}

	deny := denied(spec.Exit)
	public := blocks([]netip.Prefix{allIPv4, globalIPv6}, slices.Concat(notPublic, deny, ownRanges(machines)))
	allow(append(public, blocks(prefixes(spec.Exit.Allow), deny)...), []networkingv1.NetworkPolicyPort{{Protocol: new(corev1.ProtocolTCP)}})
	for _, guard := range roster.Guards {
		ranges := prefixes(spec.GuardRanges)
		if address, err := netip.ParseAddr(guard.Host); err == nil {
			ranges = []netip.Prefix{single(address)}
		}
		allow(blocks(ranges, nil), tcp(int32(guard.Port)))
	}
	return rules
}

// ownRanges are the addresses of the machines and their pods, which may well be public ones.
func ownRanges(machines []corev1.Node) (ranges []netip.Prefix) {
	for i := range machines {
		ranges = append(ranges, prefixes(machines[i].Spec.PodCIDRs)...)
		for _, listed := range machines[i].Status.Addresses {
			if address, err := netip.ParseAddr(listed.Address); err == nil {
				ranges = append(ranges, single(address))
			}
		}
	}
	return ranges
}

// blocks is the open ranges less the closed ones, in the only form that a policy may have: every
// exception lies strictly inside its block.
func blocks(open, closed []netip.Prefix) (peers []networkingv1.NetworkPolicyPeer) {
	// In this order, a range comes after any that holds it.
	closed = slices.SortedFunc(slices.Values(closed), netip.Prefix.Compare)
	for _, block := range open {
		if slices.ContainsFunc(closed, func(other netip.Prefix) bool { return holds(other, block) }) {
			continue
		}
		var except []netip.Prefix
		for _, inner := range closed {
			if holds(block, inner) && (len(except) == 0 || !holds(except[len(except)-1], inner)) {
				except = append(except, inner)
			}
		}
		peers = append(peers, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: block.String(), Except: texts(except)}})
	}
	return peers
}

func holds(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

func single(address netip.Addr) netip.Prefix {
	address = address.Unmap()
	return netip.PrefixFrom(address, address.BitLen())
}

// prefixes reads ranges that the API server has checked.
func prefixes[T ~string](ranges []T) (parsed []netip.Prefix) {
	for _, text := range ranges {
		if prefix, err := netip.ParsePrefix(string(text)); err == nil {
			parsed = append(parsed, prefix.Masked())
		}
	}
	return parsed
}

func texts(ranges []netip.Prefix) (written []string) {
	for _, prefix := range ranges {
		written = append(written, prefix.String())
	}
	return written
}
