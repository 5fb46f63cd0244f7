# The operator's targets. Paths are relative to the root of the repository.

.PHONY: generate check-generated test-operator lint-operator build-operator

generate: ## Regenerate the CRDs, the dashboards and the operator's deep-copy and gRPC code
	operator/generate.sh

check-generated: ## Fail if a generated file is out of date
	operator/generate.sh --check

test-operator: ## Test the operator against a real API server and a real Envoy
	tools=$$(e2e/tools/install.sh kubernetes envoy helm) && \
		PATH="$$tools:$$PATH" KUBEBUILDER_ASSETS="$$tools" go -C operator $(GO_TEST) -count=1 -parallel=8 ./...
	go -C operator/dashboards $(GO_TEST) -count=1 .

lint-operator: ## Run golangci-lint on the operator
	e2e/tools/lint-go.sh operator operator/dashboards

build-operator: ## Build bin/pingpong-operator
	go -C operator build -o ../bin/pingpong-operator ./cmd/pingpong-operator
