# Build products go to CARGO_TARGET_DIR, and the binaries are copied from there to bin/.
export CARGO_TARGET_DIR ?= $(CURDIR)/target
RELEASE := $(CARGO_TARGET_DIR)/release
# `make lint` vets the Go. Here it would analyse every dependency a second time.
GO_TEST := test -vet=off
RUST_BINARIES := pingpong pingpong-node pingpong-attestor pingpong-pir pingpong-drop pingpong-relay pingpong-bench

.DEFAULT_GOAL := help
.PHONY: help demo build build-rust dist check-dist test test-rust test-desktop test-gramine build-bench bench bench-directory bench-proxies bench-pir bench-relay bench-figures oblivious fuzz send-times lint lint-rust

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: ## Start a local cluster, and have three clients talk through it
	cargo build --release --locked --workspace --bin pingpong --bin pingpong-demo
	@"$(RELEASE)/pingpong-demo" "$(RELEASE)/pingpong"

build: build-rust build-operator ## Build every binary into bin/

# Replacing a binary, not writing into it, lets one that is running go on.
build-rust: ## Build the Rust binaries into bin/
	cargo build --release --locked --workspace $(RUST_BINARIES:%=--bin %)
	@mkdir -p bin
	@for name in $(RUST_BINARIES); do rm -f "bin/$$name" && cp "$(RELEASE)/$$name" bin/ || exit 1; done

dist: build-rust ## Pack the client and the charts into dist/
	images/tools/dist.sh

check-dist: dist ## Use what dist/ holds, outside the checkout
	cargo build --release --locked --workspace --bin pingpong-demo
	e2e/dist.sh "$(RELEASE)/pingpong-demo"

test: test-rust test-operator test-charts ## Run every test that needs no root

# Optimised, because that is the code whose obliviousness and speed matter.
# The process tests run the pingpong binary, which Cargo builds here for the tests in services/cli.
test-rust: ## Run the unit, property, simulator and process tests
	cargo test --release --locked --workspace

test-desktop: ## Use a real keyring, and show notifications, on a real bus (needs dbus-daemon and gnome-keyring-daemon)
	cargo test --release --locked --workspace -- --ignored keyring:: notifications::

test-gramine: ## Send messages through simulated nodes under the gramine-direct on the PATH
	cargo build --release --locked --workspace --test process --bin pingpong --bin pingpong-node
	cargo test --release --locked --workspace --test process -- --ignored gramine::

BENCH := "$(RELEASE)/pingpong-bench"
BENCH_AVX2 := "$(CARGO_TARGET_DIR)/avx2/release/pingpong-bench-peers"

# The peers choose their instructions when they are compiled, so a plain build would flatter us.
build-bench:
	cargo build --release --locked --workspace --bin pingpong-bench
	RUSTFLAGS='-C target-feature=+avx2' cargo build --release --locked -p pingpong-bench-peers --target-dir "$(CARGO_TARGET_DIR)/avx2"

bench: build-bench ## Measure the sort, the store, whole rounds and a backend's capacity (Linux, AVX2)
	$(BENCH_AVX2) sort --records 131072
	$(BENCH_AVX2) store --cells 1000000
	$(BENCH) round --clients 20000 --seconds 20
	$(BENCH) capacity --memory-mib 1024 --no-files

bench-directory: build-bench ## Measure the directory's map in memory and on disk (AVX2; needs 10 GB in TMPDIR)
	$(BENCH_AVX2) directory --entries 1000000
	$(BENCH_AVX2) directory --entries 4194304 --cache-mib 128 --curves
	$(BENCH) directory-service --cache-mib 463

bench-proxies: ## Measure the CPU of real Envoys beside that of the nodes behind them (Linux); options go in ARGS
	cargo build --release --locked --workspace --bin pingpong-bench
	e2e/bench/proxies.sh $(BENCH) $(ARGS)

bench-pir: ## Measure a PIR answer beside plain SealPIR, and `pingpong serve` with 50 and 1,000 real clients (Linux)
	cargo build --release --locked --workspace --bin pingpong-bench --bin pingpong
	for cells in 2048 32768 262144; do $(BENCH) pir --cells $$cells || exit 1; done
	$(BENCH) pir-load --people 50 --round 2s --rounds 30
	$(BENCH) pir-load --people 1000 --round 30s --rounds 5

bench-relay: ## Measure the round trip, throughput and pause of a relay with 20, 50 and 100 members
	cargo build --release --locked --workspace --bin pingpong-bench
	for members in 20 50 100; do $(BENCH) relay --members $$members --guards 3 --json || exit 1; done

bench-figures: build-bench ## Take the results and plots of docs/design/performance.md again; set TRACE
	e2e/bench/measure.sh $(BENCH) $(BENCH_AVX2) "$(TRACE)" >"$(CARGO_TARGET_DIR)/results.jsonl"
	cp "$(CARGO_TARGET_DIR)/results.jsonl" docs/design/performance/
	e2e/bench/plot.py docs/design/performance/results.jsonl

oblivious: ## Check the compiled rounds for branches and addresses that depend on a secret
	e2e/oblivious.sh

FUZZ_SECONDS ?= 2
fuzz: ## Run libFuzzer on every parser, for FUZZ_SECONDS each (needs a C++ compiler)
	e2e/fuzz/fuzz.sh $(FUZZ_SECONDS)

send-times: ## Measure whether receiving a file, or using the web app, moves a client's sends
	cargo build --release --locked --workspace --bin pingpong --bin pingpong-send-times
	for scenario in files page; do "$(RELEASE)/pingpong-send-times" "$(RELEASE)/pingpong" $$scenario || exit 1; done

lint: lint-rust lint-web lint-widget check-widget lint-operator lint-e2e lint-images check-generated ## Run every linter

lint-rust: ## Run rustfmt and clippy
	cargo fmt --all --check
	cargo clippy --release --locked --workspace --all-targets --features pingpong-simulator/memcheck,pingpong-pong/memcheck,pingpong-directory/memcheck,pingpong-fuzz/libfuzzer -- -D warnings

include services/web/web.mk services/drop/drop.mk images/images.mk operator/operator.mk e2e/e2e.mk
