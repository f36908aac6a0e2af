# The parts of `make lint`, each a target of its own so that they run side by side.
files_named = $(sort $(shell find $(wildcard $(2)) -name '$(1)' -not -path '*/node_modules/*'))
C_FOLDERS := common schema server worker tests
LINTED_C := $(call files_named,*.c,$(C_FOLDERS))
LINTED_HEADERS := $(call files_named,*.h,$(C_FOLDERS))
LINTED_PYTHON = $(call files_named,*.py,$(C_FOLDERS) scripts deploy examples)
TYPED_PYTHON = $(filter-out tests/%,$(LINTED_PYTHON))
LINTED_SHELL = .ci/run $(addprefix deploy/debian/,postinst prerm) $(call files_named,*.sh,$(C_FOLDERS) scripts deploy)

.PHONY: linters lint-dashboard lint-format lint-python lint-shell
linters: lint-dashboard lint-format lint-python lint-shell $(patsubst %,$(BUILD)/tidy/%.clean,$(LINTED_C))

lint-dashboard: node_modules/.package-lock.json
	npm run --silent lint

lint-format:
	clang-format-22 --dry-run --Werror $(LINTED_C) $(LINTED_HEADERS)

lint-python:
	black --quiet --check --diff --line-length 110 $(LINTED_PYTHON)
	flake8 --max-line-length 110 --extend-ignore E203 $(LINTED_PYTHON)
	$(if $(TYPED_PYTHON),mypy --strict $(TYPED_PYTHON))

lint-shell:
	shellcheck $(LINTED_SHELL)

$(BUILD)/tidy/%.clean: % $(LINTED_HEADERS) .clang-tidy
	@mkdir -p $(@D)
	clang-tidy-22 --quiet $< -- $(LANGUAGE_FLAGS) $(VERSION_FLAG) -fno-caret-diagnostics
	@touch $@
