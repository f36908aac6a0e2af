# Add to .gitlab-ci.yml, and set the CI/CD variables ASSAY_URL, where Assay can be cloned, and ASSAY_COMMIT,
# the commit to build.
assay:
  image: debian:12
  before_script:
    - apt-get update && apt-get install --yes --no-install-recommends ca-certificates git
    - git clone --no-checkout "$ASSAY_URL" /opt/assay
    - git -C /opt/assay checkout --detach "$ASSAY_COMMIT"
    - /opt/assay/scripts/install-packages.sh build
    - make -C /opt/assay -j"$(nproc)"
  script:
    - /opt/assay/build/assay check --junit assay.xml
  artifacts:
    when: always
    reports:
      junit: assay.xml
