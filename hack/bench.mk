.PHONY: bench

bin/tools/bench: FORCE
	@go build -o $@ ./e2e/bench

bench: build bin/tools/bench ## Measure WORKLOADS (default all) at SCALE (default 1), and stock too with STOCK_OCM_BIN
	@bin/tools/bench $(if $(SCALE),--scale '$(SCALE)') $(if $(PROFILES),--profiles '$(PROFILES)') $(WORKLOADS)
