# Programs with add-ons compiled in, which the end-to-end tests run.
test-e2e: bin/example-addon bin/test-addons

bin/example-addon: FORCE
	@echo "Building $@"
	@go build -ldflags '$(LDFLAGS)' -o $@ ./services/addon-deploy/example

bin/test-addons: FORCE
	@echo "Building $@"
	@go build -ldflags '$(LDFLAGS)' -o $@ ./services/addon-deploy/internal/testaddons
