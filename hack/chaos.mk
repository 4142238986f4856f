SEEDS ?= 1-300
AT_ONCE ?= 20
ROUNDS ?= 3
CONTROL ?= false
AIMS ?= .
CHURN ?= 20m
FUZZTIME ?= 20s

# A failure leaves its objects and writes in .chaos/.
CHAOS = mkdir -p .chaos && go test -vet=off -count=1 -v -timeout 0 -artifacts -outputdir '$(CURDIR)/.chaos' ./e2e/chaos

.PHONY: chaos chaos-writes churn fuzz

chaos: build ## Run the fault suite for SEEDS, such as 7 or 1-100
	$(CHAOS) -run TestSeeds -parallel '$(ROUNDS)' -seeds '$(SEEDS)' -at-once '$(AT_ONCE)' -control='$(CONTROL)'

chaos-writes: build ## Aim faults at each write of the scenarios that match AIMS, such as rollout/addon-deploy/kill
	$(CHAOS) -run TestEachWrite -parallel '$(ROUNDS)' -aims '$(AIMS)'

churn: build ## Change add-ons for CHURN, and require flat memory and goroutines
	$(CHAOS) -run TestChurn -churn '$(CHURN)'

fuzz: ## Run every fuzz target for FUZZTIME
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z0-9_]*' $(MODULES) | while IFS=': ' read -r file _ target; do \
		echo "Fuzzing $$target"; \
		go test "./$$(dirname $$file)" -run '^$$' -fuzz "^$$target\$$" -fuzztime '$(FUZZTIME)' || exit; \
	done
