SEEDS ?= 1-100
AT_ONCE ?= 20
CONTROL ?= true
CHURN ?= 20m
FUZZTIME ?= 20s

.PHONY: chaos churn fuzz

chaos: build ## Run the fault suite for SEEDS, such as 7 or 1-100
	go test -count=1 -v -timeout 0 ./e2e/chaos -run TestSeeds -seeds '$(SEEDS)' -at-once '$(AT_ONCE)' -control='$(CONTROL)'

churn: build ## Change add-ons for CHURN, and require flat memory and goroutines
	go test -count=1 -v -timeout 0 ./e2e/chaos -run TestChurn -churn '$(CHURN)'

fuzz: ## Run every fuzz target for FUZZTIME
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z0-9_]*' $(MODULES) | while IFS=': ' read -r file _ target; do \
		echo "Fuzzing $$target"; \
		go test "./$$(dirname $$file)" -run '^$$' -fuzz "^$$target\$$" -fuzztime '$(FUZZTIME)' || exit; \
	done
