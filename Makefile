# Each target installs the tools that it needs: see docs/sandbox.md.

CACHE   := $(abspath $(or $(PLANRUN_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/planrun))
PREFIX  ?= $(shell [ -w /usr/local/bin ] && echo /usr/local || echo "$$HOME/.local")
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

# With one set of flags, the targets share their compiled packages. Only the race detector needs others.
export CGO_ENABLED := 0
export GOFLAGS     += -trimpath

WITH_TOOLS := PATH="$(CURDIR)/bin:$(CACHE)/bin:$$PATH"

.PHONY: help demo build install dist unit test race race-quick compat e2e e2e-slow lint bench tools

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: tools build ## Bring WireGuard up on a throwaway control plane
	@$(WITH_TOOLS) bin/planrun sandbox -- sh -c 'planrun init wireguard && planrun status wireguard'

build: ## Build the static binary bin/planrun
	go build -ldflags '-s -w -X main.version=$(VERSION)' -o bin/planrun ./cmd/planrun

install: build ## Put planrun and nickel in PREFIX/bin
	@tools/install nickel
	@mkdir -p "$(PREFIX)/bin"
	install -m 755 bin/planrun "$(PREFIX)/bin/planrun"
	@# The cache holds a nickel only if PATH had none that was recent enough.
	@[ ! -x "$(CACHE)/bin/nickel" ] || install -m 755 "$(CACHE)/bin/nickel" "$(PREFIX)/bin/nickel"
	@case ":$$PATH:" in *":$(abspath $(PREFIX)/bin):"*) ;; \
	*) echo '$(PREFIX)/bin is not on PATH. Add it: export PATH="$(abspath $(PREFIX)/bin):$$PATH"' ;; esac

dist: ## Build the release archives and their checksums, in dist/
	@tools/install nickel
	$(WITH_TOOLS) tools/dist '$(VERSION)' dist $(PLATFORMS)

# A package needs a server if its tests import a package that starts one. Those
# of tools/ run the built program, and test/ holds only the slow suites.
STARTS_SERVERS := /internal/(sandbox|sandbox/sandboxtest|source/sourcetest|ssh/sshtest)$$
SLOW_PACKAGES  := /(tools|test/.*)$$
UNIT_PACKAGES   = $(shell go list -e -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}} {{join .TestImports " "}} {{join .XTestImports " "}}{{end}}' ./... | \
	awk -v servers='$(STARTS_SERVERS)' -v slow='$(SLOW_PACKAGES)' \
	'{ for (i = 2; i <= NF; i++) if ($$i ~ servers) next } $$1 !~ slow { print $$1 }')

unit: ## Run the tests of the packages that need no server; options for go test go in ARGS
	@tools/install nickel
	@$(WITH_TOOLS) go test -count=1 -p 4 -parallel 16 $(UNIT_PACKAGES) $(ARGS)

# The most concurrent work: services side by side, watches, and reads over HTTP during a change.
CONCURRENT_TESTS := ^Test(Up|AFailedService|APreviewLeaves|AWait|AChangeOutlasts)

test race: TESTS := ./...
race-quick: TESTS := -run '$(CONCURRENT_TESTS)' . ./internal/cluster ./test/acceptance
race race-quick: export CGO_ENABLED := 1
race race-quick: DETECTOR := -race
test: ## Run every test; options for go test go in ARGS
race: ## The same with the race detector, which is too slow for CI
race-quick: ## The race detector on the most concurrent tests
test race race-quick: tools
	@tools/install kubectl helm kustomize sops docker-registry moto tofu schemathesis sshd
	$(WITH_TOOLS) go test $(DETECTOR) -count=1 -timeout 60m $(TESTS) $(ARGS)

# The tests mostly wait for the locks of killed runs to expire, so they all run at once.
compat: tools ## Check the program, its stored state and its API against the release
	@tools/install kubectl
	$(WITH_TOOLS) go test -tags compat -count=1 -parallel 8 ./test/compat $(ARGS)

# A test is slow if it begins with slow(t).
SLOW_TESTS = $(shell grep -h -B 1 -Fw 'slow(t)' test/e2e/*_test.go | grep -Eo 'Test\w+' | paste -sd '|')

e2e: TESTS := -short ./test/lab ./test/e2e
e2e-slow: TESTS = -run '^($(SLOW_TESTS))$$' ./test/e2e
e2e: ## Build clusters on hosts in namespaces, as root; options for go test go in ARGS
e2e-slow: ## The slow ones, such as three control-plane hosts and an upgrade, which CI leaves out
e2e e2e-slow: tools build
	@tools/install kubectl docker-registry
	@tools/lab/build
	$(WITH_TOOLS) go test -tags e2e -count 1 -p 1 -timeout 120m $(TESTS) $(ARGS)

# A cached finding holds the path that it was found at, and nolint comments are
# read from there, so each checkout needs a cache of its own.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint
lint: ## Run go vet and golangci-lint
	@tools/install golangci-lint actionlint
	$(WITH_TOOLS) actionlint examples/platform/.github/workflows/*.yml
	go vet -tags e2e,compat ./...
	$(WITH_TOOLS) golangci-lint run ./...

bench: tools build ## Compare planrun with Helm and kubectl; options go in ARGS
	@tools/install helm helmfile kubectl
	$(WITH_TOOLS) go run ./test/bench $(ARGS)

tools: ## Install nickel and the servers that planrun sandbox runs
	@tools/install nickel etcd kubernetes
