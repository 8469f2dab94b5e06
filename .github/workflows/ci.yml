name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  schedule:
    - cron: "17 4 * * 1" # new advisories appear without a commit

permissions:
  contents: read

jobs:
  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - run: bash .ci/run

  newer-pythons:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      matrix:
        python: ["3.12", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "${{ matrix.python }}" }
      - run: make test

  supply-chain:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 }
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - uses: actions/setup-go@v5
        with: { go-version: stable, cache: false }
      - run: pip install pip-audit cyclonedx-bom
      - name: Known vulnerabilities
        run: pip-audit --require-hashes --disable-pip -r requirements/run.txt
      - name: Secrets in the history
        run: go run github.com/zricethezav/gitleaks/v8@v8.21.2 git --redact .
      - name: SBOM
        run: cyclonedx-py requirements requirements/run.txt --pyproject pyproject.toml -o sbom.cdx.json
      - uses: actions/upload-artifact@v4
        with: { name: sbom, path: sbom.cdx.json }

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [everything, newer-pythons, supply-chain]
    runs-on: ubuntu-latest
    permissions:
      contents: write
      id-token: write # Sigstore signs with the workflow's identity, so there is no key to keep
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - run: pip install build sigstore && python -m build
      - uses: actions/download-artifact@v4
        with: { name: sbom, path: dist }
      - run: sigstore sign dist/*
      - run: gh release create "$GITHUB_REF_NAME" dist/* --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
