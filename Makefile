# One set of compiler flags for every target, so that they all share one build cache.
export CGO_ENABLED ?= 0
# Without grpcnotrace, a debug page that we never serve links text/template. The linker
# then keeps every exported method, and each service is a third larger.
export GOFLAGS += -trimpath -tags=grpcnotrace

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X pennant.dev/pennant/libs/version.Version=$(VERSION)

SERVICES := $(notdir $(wildcard services/*))
MODULES := $(patsubst %/go.mod,%,$(wildcard */go.mod services/*/go.mod))
PACKAGES = $(foreach module,$(1),./$(module)/...)
# "make lint" runs go vet, so the tests need not analyse every dependency again.
GO_TEST := go test -vet=off

.DEFAULT_GOAL := help
.PHONY: help build test test-notice test-quick test-unit test-e2e test-race lint vuln tidy FORCE

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: $(addprefix bin/,$(SERVICES)) ## Build the programs into bin/

$(addprefix bin/,$(SERVICES)): bin/%: FORCE
	@echo "Building $@"
	@go build -ldflags '$(LDFLAGS)' -o $@ ./services/$*

test: test-notice test-unit test-e2e ## Run all tests

test-notice:
	@echo 'On two cores this takes about 25 minutes, and more on a cold cache. For everyday work, use "make test-quick".'

test-quick: check-links ## Check the links, and run the unit tests with fewer seeds, for everyday work
	$(GO_TEST) -short $(call PACKAGES,$(filter-out e2e,$(MODULES)))

test-unit: ## Run the tests of every module but e2e
	$(GO_TEST) $(call PACKAGES,$(filter-out e2e,$(MODULES)))

test-e2e: build ## Run the built programs against real API servers
	$(GO_TEST) -count=1 -p 2 -parallel 8 -timeout 20m ./e2e/...

test-race: ## Run the unit tests of libs and the services under the race detector (needs a C compiler)
	CGO_ENABLED=1 $(GO_TEST) -race -short $(TESTFLAGS) $(call PACKAGES,libs $(addprefix services/,$(SERVICES)))

# The linter's cache records paths, so it cannot be shared with another checkout.
lint: check-links ## Check the links and workflows, compile each module alone, and run go vet and golangci-lint
	$$(hack/tool actionlint)
	@for module in $(MODULES); do echo "Checking $$module"; (cd $$module && GOWORK=off go mod tidy -diff && GOWORK=off go build -o /dev/null ./...) || exit; done
	go vet $(call PACKAGES,$(MODULES))
	GOLANGCI_LINT_CACHE='$(CURDIR)/.cache/lint' $$(hack/tool golangci-lint) run $(call PACKAGES,$(MODULES))

vuln: ## Look for known vulnerabilities in the code that is called (needs the network)
	$$(hack/tool govulncheck) $(call PACKAGES,$(MODULES))

tidy: ## Tidy every go.mod
	@for module in $(MODULES); do (cd $$module && GOWORK=off go mod tidy) || exit; done

include $(wildcard hack/*.mk)
