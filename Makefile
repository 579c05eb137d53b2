# `make demo` and `make test` need nothing but Go.

GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT_HOME := $(CURDIR)/bin/golangci-lint-$(GOLANGCI_LINT_VERSION)
GOLANGCI_LINT := $(GOLANGCI_LINT_HOME)/bin/golangci-lint
# Its cache is keyed by content, but holds paths. Shared between checkouts, it makes the rules that go by path misfire.
export GOLANGCI_LINT_CACHE := $(GOLANGCI_LINT_HOME)/cache
PROMTOOL := $(CURDIR)/bin/promtool
CONTROLLER_GEN := go tool -modfile=internal/tools/go.mod controller-gen
CRD := examples/operator/config/crd/ballast.dev_clusters.yaml

# The modules that hold Go code; internal/tools and internal/newest only pin versions.
MODULES := . internal/e2e internal/e2e/pulsar

# go.mod names the oldest libraries that Ballast works with. Without optimization, a second set compiles sooner.
ON_NEWEST := GOWORK="$(CURDIR)/internal/newest/go.work" GOFLAGS="'-gcflags=k8s.io/...=-N -l -dwarf=false' '-gcflags=sigs.k8s.io/...=-N -l -dwarf=false'"
NEWEST_TESTS := ./lifecycle/reconciler/... ./plan/executor ./internal/promise ./internal/sim/apiserver

# The packages that .golangci.yml holds to purity.
PURE := images topology plan ha lifecycle lifecycle/internal/* internal/certs internal/objects internal/record internal/render internal/spelling
PURE_FILES := $(filter-out %_test.go lifecycle/internal/ruletest/%,$(wildcard $(PURE:=/*.go)))

.PHONY: help demo test newest explore vet lint api oncall bench e2e contract pulsar soak generate

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / { printf "%-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: ## Take a simulated cluster through its life. ARGS go to the demo.
	@go run ./examples/demo $(ARGS)

test: ## Run the unit and simulation tests: no root, no servers. ARGS go to `go test`.
	GOGC=400 go test -timeout 20m ./... $(ARGS)

newest: ## Build on the newest Kubernetes libraries, and test the packages that reach a server through them. ARGS go to `go test`.
	$(ON_NEWEST) go test $(NEWEST_TESTS) $(ARGS)
	$(ON_NEWEST) go build ./...

explore: ## Try over 10,000 schedules of faults. ARGS='-sample 0' tries every single fault; ARGS='-seed 2' others.
	GOGC=400 go test ./lifecycle -count=1 -timeout 2h -v -run '^TestExplore$$' -sample 215 -combinations 25 $(ARGS)

vet: ## Run `go vet` on every module.
	for module in $(MODULES); do go -C "$$module" vet -tags contract ./... || exit; done

lint: | $(GOLANGCI_LINT) ## Check every module's style, and the rules on purity and imports.
	@# No linter forbids a keyword.
	@! grep -HnE '(^|[{;])[[:space:]]*go [[:alpha:]_(]' $(PURE_FILES) || { echo 'a pure package starts no goroutine'; exit 1; }
	status=0; for module in $(MODULES); do \
		(cd "$$module" && "$(GOLANGCI_LINT)" run --config "$(CURDIR)/.golangci.yml" $(ARGS) ./...) || status=1; \
	done; exit $$status

api: ## Check the exported API against its snapshot. ARGS=write then takes a new one, as a release does.
	@# The snapshot holds the types of the newest libraries.
	$(ON_NEWEST) internal/promise/api $(ARGS)

oncall: | $(PROMTOOL) ## Test the alerts, the dashboard and the health checks with promtool, Lua and kstatus. Takes promtool from Debian.
	PATH="$(dir $(PROMTOOL)):$$PATH" go -C internal/e2e test ./oncall $(ARGS)

bench: ## Measure everything in docs/performance.md. Needs root, and a quiet machine.
	internal/lab/bench

e2e: ## Install and start the lab, run the end-to-end tests, stop the lab. Needs root. ARGS go to `go test`.
	internal/lab/e2e $(ARGS)

contract: ## Run each engine through each operation with a sick member, on the lab. Needs root. ARGS='-run Redis/Rollout' for some.
	internal/lab/e2e contract $(ARGS)

pulsar: ## Run a real Pulsar through its life on the lab. Needs root and Maven.
	internal/lab/e2e -run '^TestLabPulsar$$' $(ARGS)

soak: ## Put PostgreSQL on the lab through 20 minutes of random changes. Needs root. ARGS='-soak 5m -seed 7' for others.
	internal/lab/e2e -run '^TestLabSoak$$' -timeout=0 -soak 20m $(ARGS)

generate: ## Write the deep-copy functions and the examples' CRDs.
	$(CONTROLLER_GEN) object paths=./images paths=./topology paths=./examples/internal/... paths=./examples/addon/internal/v1alpha1 paths=./examples/tutorial
	$(CONTROLLER_GEN) crd paths=./examples/internal/... output:crd:dir=$(dir $(CRD))
	$(CONTROLLER_GEN) crd paths=./examples/addon/internal/v1alpha1 output:crd:dir=examples/addon/config
	@# The stock pattern admits quantities such as 1e1.5, and one object that does not decode stalls an informer.
	for crd in $(CRD) examples/addon/config/addons.example.com_*.yaml; do \
		sed 's/(\[eE\].*$$/([eE](\\+|-)?[0-9]{1,2}))?$$/' $$crd >$$crd.tmp && mv $$crd.tmp $$crd || exit; \
	done

# Installing the package would start a server.
$(PROMTOOL):
	mkdir -p "$(@D)" && cd "$(@D)" && apt-get download -qq prometheus && \
		dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components=3 ./usr/bin/promtool && rm prometheus_*.deb

# A prebuilt linter takes seconds to install; building the same version takes minutes.
$(GOLANGCI_LINT):
	{ command -v micromamba >/dev/null && \
		micromamba create -q -y -p "$(GOLANGCI_LINT_HOME)" -c conda-forge golangci-lint=$(GOLANGCI_LINT_VERSION); } || \
	GOBIN="$(GOLANGCI_LINT_HOME)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)
