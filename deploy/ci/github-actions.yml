# Copy to .github/workflows/assay.yml, and set the repository variables ASSAY_URL, where Assay can be cloned,
# and ASSAY_COMMIT, the commit to build.
name: assay
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    container: debian:12
    env:
      ASSAY_URL: ${{ vars.ASSAY_URL }}
      ASSAY_COMMIT: ${{ vars.ASSAY_COMMIT }}
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - name: Build Assay
        run: |
          git clone --no-checkout "$ASSAY_URL" /opt/assay
          git -C /opt/assay checkout --detach "$ASSAY_COMMIT"
          /opt/assay/scripts/install-packages.sh build
          make -C /opt/assay -j"$(nproc)"
      - name: Check the jobs in assay.json
        run: /opt/assay/build/assay check --markdown "$GITHUB_STEP_SUMMARY"
