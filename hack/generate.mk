GENERATED := libs/api docs/reference

.PHONY: generate generate-api check-generated check-links

generate-api:
	cd libs && $$(../hack/tool controller-gen) object crd paths=./api/... output:crd:dir=api/crds

# The reference asks the programs for their flags, so they are built from the new code first.
generate: generate-api ## Regenerate the CRDs, the deep-copy code and the reference in docs/
	@$(MAKE) --no-print-directory build
	go run ./manual generate

# Unlike git diff, git status also sees a file that is new.
check-generated: generate ## Fail unless what is generated is what was committed
	@changed=$$(git status --porcelain --untracked-files=all -- $(GENERATED)) && [ -z "$$changed" ] || \
		{ printf 'Run "make generate", and commit:\n%s\n' "$$changed" >&2; exit 1; }

check-links: ## Check the manual's links, and the pages that code and charts name
	go run ./manual links
