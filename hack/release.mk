DIST ?= dist
# Where the images are, or will be. Packaged charts take it as their default.
# This one names no server, so that nothing is ever pulled from a stranger.
LOCAL_REGISTRY := localhost/pennant
REGISTRY ?= $(LOCAL_REGISTRY)
HOST := $(shell go env GOOS GOARCH)
ARCHS ?= $(lastword $(HOST))
PREFIX ?= $(shell [ -w /usr/local/bin ] && echo /usr/local || echo "$$HOME/.local")

IMAGE_TAG = $(subst /,_,$(subst +,_,$(VERSION)))
# On Linux, an image for this machine holds the very binary that is in bin/.
IMAGE_BINARIES = $(patsubst bin/$(firstword $(HOST))-$(lastword $(HOST))/%,bin/%,$(ARCHS:%=bin/linux-%/$(1)))
PROGRAMS = $(addprefix bin/,$(SERVICES) kubectl-pennant kubectl_complete-pennant)

.PHONY: charts images push-images dist install test-pods

charts: ## Copy the CRDs into charts/pennant-crds, which a checkout lacks
	@hack/chart-crds charts/pennant-crds

bin/linux-%: FORCE
	@echo "Building $@"
	@GOOS=linux GOARCH=$(*D) go build -ldflags '$(LDFLAGS)' -o $@ ./services/$(*F)

bin/tools/imager: FORCE
	@go build -o $@ ./imager

define image
@bin/tools/imager --image '$(REGISTRY:/=)/$(1):$(IMAGE_TAG)' --out '$(DIST)/images' $(2) $(call IMAGE_BINARIES,$(1))

endef

images: bin/tools/imager $(foreach service,$(SERVICES),$(call IMAGE_BINARIES,$(service))) ## Build the images into dist/images, for each of ARCHS
	@rm -f $(SERVICES:%='$(DIST)'/images/%-linux-*.tar)
	$(foreach service,$(SERVICES),$(call image,$(service),$(IMAGER_FLAGS)))

push-images: ## Build the images and push them to REGISTRY
	@[ '$(REGISTRY)' != $(LOCAL_REGISTRY) ] || { echo "Name a registry: make push-images REGISTRY=registry.example/pennant" >&2; exit 2; }
	@$(MAKE) --no-print-directory images IMAGER_FLAGS=--push

dist: build images ## Write the programs, images, packaged charts and checksums into dist/
	@cd '$(DIST)' && if [ ! -f SHA256SUMS ] && [ "$$(ls)" != images ]; then echo "$(DIST) holds other files: name an empty DIST" >&2; exit 2; fi
	@cd '$(DIST)' && rm -rf bin charts examples && : >SHA256SUMS
	@mkdir -p '$(DIST)/bin'
	@cp $(PROGRAMS) '$(DIST)/bin'
	@cp -R LICENSE examples '$(DIST)'
	@hack/package-charts '$(IMAGE_TAG)' '$(REGISTRY:/=)' '$(DIST)/charts'
	@cd '$(DIST)' && find LICENSE bin charts examples images -type f | LC_ALL=C sort | xargs sha256sum >SHA256SUMS
	@echo "Wrote $(DIST) at version $(VERSION)"

install: build ## Install the programs into PREFIX/bin: /usr/local if writable, else ~/.local
	@install -d '$(DESTDIR)$(PREFIX)/bin'
	@install -v $(PROGRAMS) '$(DESTDIR)$(PREFIX)/bin'
	@case ":$$PATH:" in *':$(PREFIX)/bin:'*) ;; *) echo "Add $(PREFIX)/bin to your PATH" ;; esac

test-pods: ## Install, upgrade and uninstall the packaged charts on a real node (Linux, root)
	@e2e/pods/run '$(IMAGE_TAG)' $(TESTFLAGS)
