.PHONY: test-guard

test-guard: build ## Upgrade from each release, and check that nothing of its surface is gone
	go test -count=1 -timeout 20m ./e2e/guard $(TESTFLAGS)
