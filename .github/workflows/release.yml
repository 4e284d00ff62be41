name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  packages: write

jobs:
  publish:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: anchore/sbom-action/download-syft@v0
      - name: Install the cross compiler
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq gcc-aarch64-linux-gnu libc6-dev-arm64-cross skopeo
          rustup toolchain install 1.95 --target aarch64-unknown-linux-gnu
          rustup default 1.95
      - name: Build and publish
        env:
          REGISTRY: ${{ vars.REGISTRY }}
        # A tag that is not the crates' version names no file, and so publishes nothing.
        run: |
          version=${GITHUB_REF_NAME#v} home=$REGISTRY/${GITHUB_REPOSITORY_OWNER,,}
          cargo xtask release --repository "$home/pawl"
          skopeo login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm registry login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          skopeo copy --all "oci-archive:dist/pawl-$version-image.tar" "docker://$home/pawl:$version"
          helm push "dist/pawl-$version.tgz" "oci://$home/charts"
          gh release create "$GITHUB_REF_NAME" --generate-notes dist/*
