# `make` builds. `make run`, `test`, `lint` and `bench` first install what they miss. See README.md.
VERSION := 0.1.0
DEFAULT_LLVM := 22
LLVM  ?= $(DEFAULT_LLVM)
LLVM_SUFFIX := $(addprefix -,$(filter-out $(DEFAULT_LLVM),$(LLVM)))
BUILD ?= build$(LLVM_SUFFIX)$(if $(SANITIZE),-sanitize)
CFLAGS ?= $(if $(SANITIZE),-O1,-O2) -g1
JOBS ?= $(shell nproc)
PYTHON ?= /usr/bin/python3

ifdef SANITIZE
override CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif

LLVM_CONFIG := llvm-config-$(LLVM)
system_includes = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(1) 2>/dev/null))
LANGUAGE_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. -DASSAY_LLVM=$(LLVM) $(call system_includes,glib-2.0) \
	$(addprefix -isystem ,$(shell $(LLVM_CONFIG) --includedir 2>/dev/null))
PROJECT_FLAGS := $(LANGUAGE_FLAGS) -Wall -Wextra -Werror -Wshadow -ffp-contract=off -fno-math-errno

sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

SHARED_OBJECTS := $(call objects,$(call sources,common schema))
SHARED_LIBS := -lcjson -lglib-2.0 -lm

.PHONY: all clean run test lint bench
all:

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CFLAGS) $(FILE_FLAGS) -MMD -MP -c $< -o $@

VERSION_FLAG := -DASSAY_VERSION='"$(VERSION)"'
VERSIONED_OBJECTS := $(call objects,$(shell grep -rlw --include='*.c' ASSAY_VERSION common schema server worker tests))
$(VERSIONED_OBJECTS): Makefile
$(VERSIONED_OBJECTS): FILE_FLAGS += $(VERSION_FLAG)

clean:
	rm -rf $(BUILD)

# What is installed is read as this file is parsed, so the work after an installation goes to a new make.
INSTALL_PACKAGES = LLVM=$(LLVM) scripts/install-packages.sh
IN_PARALLEL = --no-print-directory --silent --output-sync=target $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

run:
	@$(INSTALL_PACKAGES) build
	$(MAKE) $(IN_PARALLEL) all
	@scripts/serve-examples.sh $(BUILD)/assay $(SERVE)

test:
	@$(INSTALL_PACKAGES) build test
	$(MAKE) $(IN_PARALLEL) all unit-tests
	ASSAY_BUILD=$(BUILD) ASSAY_LLVM=$(LLVM) $(PYTHON) -m pytest -q -ra -n $(JOBS) --dist loadfile $(or $(TESTS),tests)

bench:
	@$(INSTALL_PACKAGES) build test
	$(MAKE) $(IN_PARALLEL) all
	@ASSAY_BUILD=$(BUILD) ASSAY_LLVM=$(LLVM) $(PYTHON) tests/bench/run.py $(ONLY)

lint:
	@$(INSTALL_PACKAGES) build lint
	$(MAKE) $(IN_PARALLEL) --keep-going linters

# Only the dashboard's linters and browser tests come from npm.
node_modules/.package-lock.json: package-lock.json
	@command -v npm >/dev/null || $(INSTALL_PACKAGES) node
	npm ci --no-audit --no-fund --ignore-scripts

.PHONY: browser-tools
browser-tools: node_modules/.package-lock.json
	@$(INSTALL_PACKAGES) browser

include $(wildcard server/build.mk worker/build.mk tests/build.mk) scripts/lint.mk scripts/package.mk
# `assay check` runs this LLVM's clang and opt.
$(call objects,server/cli/check/module.c): $(LLVM_STAMP)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
