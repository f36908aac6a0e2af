# Installing and packaging. See docs/installing.md.
PREFIX ?= /usr/local
PART = $(if $(filter %-worker,$@),worker,assay)
PACKAGE_SETTINGS = $(foreach name,BUILD LLVM VERSION PYTHON PREFIX DESTDIR,$(name)='$($(name))')

.PHONY: install install-worker uninstall deb deb-worker

install install-worker: all
	$(PACKAGE_SETTINGS) scripts/install.sh add $(PART)

uninstall:
	$(PACKAGE_SETTINGS) scripts/install.sh remove

deb deb-worker:
	@$(INSTALL_PACKAGES) build deb
	$(MAKE) $(IN_PARALLEL) all
	$(PACKAGE_SETTINGS) scripts/deb.sh $(PART)
