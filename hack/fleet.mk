CLUSTERS ?= 2

.PHONY: demo up down

bin/devfleet: FORCE
	@echo "Building $@"
	@go build -ldflags '$(LDFLAGS)' -o $@ ./devfleet/cmd/devfleet

# The end-to-end tests run the demo too.
test-e2e: bin/devfleet

demo: build bin/devfleet ## Take add-ons through their life on a local fleet, then clean up
	@bin/devfleet demo

up: build bin/devfleet ## Start a local fleet of a hub and CLUSTERS clusters, and leave it running
	@bin/devfleet up --clusters '$(CLUSTERS)'

# It must work even while the checkout does not compile.
down: $(if $(wildcard bin/devfleet),,bin/devfleet) ## Stop the fleet that "make up" started
	@bin/devfleet down
