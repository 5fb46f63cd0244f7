# The Kubernetes suite's targets. Paths are relative to the root of the repository.

.PHONY: e2e build-previous-node test-charts test-ranges chart-schema lint-e2e

# Flags for the suite, such as E2E_FLAGS='-test.run Rotate'.
E2E_FLAGS ?=
E2E_SUITE = bin/e2e-kubernetes.test -test.v -test.parallel 3 -test.timeout 30m $(E2E_FLAGS)

# The suite is compiled first, because the local cluster's network reaches no module proxy.
e2e: build-previous-node build-rust build-operator ## Test on a local Kubernetes (needs root), or on the one that E2E_KUBECONFIG names
	go -C e2e/kubernetes $(GO_TEST) -c -o ../../bin/e2e-kubernetes.test .
ifdef E2E_KUBECONFIG
	tools=$$(e2e/tools/install.sh kubernetes helm promtool) && PATH="$$tools:$$PATH" e2e/kubernetes/repeat-failures.sh $(E2E_SUITE)
else
	e2e/kubernetes/repeat-failures.sh e2e/cluster/cluster.sh run $(E2E_SUITE)
endif

# The build that the suite upgrades from: a real earlier one, or else this source with the node's own
# crate compiled differently, which takes seconds. It comes before build-rust, which relinks the usual one.
PREVIOUS_NODE ?=
build-previous-node:
ifeq ($(PREVIOUS_NODE),)
	cargo build --release --locked --workspace --bin pingpong-node --config 'profile.release.package.pingpong-node.opt-level=0'
endif
	install -D "$(or $(PREVIOUS_NODE),$(RELEASE)/pingpong-node)" bin/pingpong-node-previous

test: test-ranges
test-ranges: build-rust ## Start a node at each limit of the CRD, and just beyond it
	go -C e2e/kubernetes $(GO_TEST) -count 1 ./ranges

test-charts: ## Render the charts with good and bad values, and test the alerts
	tools=$$(e2e/tools/install.sh helm promtool) && PATH="$$tools:$$PATH" go -C e2e/kubernetes $(GO_TEST) -count 1 ./charts

chart-schema: ## Regenerate the values schemas of the charts from the CRDs
	go -C e2e/kubernetes $(GO_TEST) -count 1 ./charts -run Schema -update

lint-e2e: ## Lint the suite's Go, every shell script and the charts
	e2e/tools/lint.sh
