.PHONY: generate

generate: ## Regenerate the CRDs and deep-copy code from the types in libs/api
	cd libs && $$(../hack/tool controller-gen) object crd paths=./api/... output:crd:dir=api/crds
