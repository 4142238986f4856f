name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml
  vulnerabilities:
    uses: ./.github/workflows/vulnerabilities.yaml
  publish:
    needs: [ci, vulnerabilities]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
    env:
      VERSION: ${{ github.ref_name }}
      ARCHS: amd64 arm64
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          check-latest: true
          cache: false # Nothing that another run has left goes into a release.
      - name: Take this version's notes from the changelog
        run: |
          awk -v version="$VERSION" '/^## / {within = $2 == version; next} within' CHANGELOG.md >"$RUNNER_TEMP/notes.md"
          [ -s "$RUNNER_TEMP/notes.md" ] || { echo "CHANGELOG.md has no section \"## $VERSION\"" >&2; exit 1; }
      # Without the variable REGISTRY, the images are only in the release's archive.
      - name: Push the images
        if: vars.REGISTRY != ''
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          make push-images
          echo "REGISTRY=$REGISTRY" >>"$GITHUB_ENV"
      - name: Package
        run: |
          make dist
          tar -czf "$RUNNER_TEMP/pennant-$VERSION-linux-amd64.tar.gz" dist
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$VERSION" --verify-tag --notes-file "$RUNNER_TEMP/notes.md" "$RUNNER_TEMP"/pennant-*.tar.gz dist/charts/*.tgz
