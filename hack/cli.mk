build: bin/kubectl-pennant

bin/kubectl-pennant: FORCE
	@echo "Building $@"
	@go build -ldflags '$(LDFLAGS)' -o $@ ./cli
	@cp cli/kubectl_complete-pennant bin/

.PHONY: lint-ui
lint: lint-ui

lint-ui: ## Check the types, lint and format of the web page's script and styles (needs npm)
	$$(hack/tool tsc) --project cli/internal/ui
	biome=$$(hack/tool biome) && cd cli/internal/ui && "$$biome" ci --error-on-warnings
