build: bin/kubectl-pennant

bin/kubectl-pennant: FORCE
	@echo "Building $@"
	@go build -ldflags '$(LDFLAGS)' -o $@ ./cli
	@cp cli/kubectl_complete-pennant bin/
