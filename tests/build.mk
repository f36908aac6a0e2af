# Each tests/unit/NAME.c is a program, $(BUILD)/tests/NAME. tests/e2e/test_unit.py runs them.
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*.c))

.PHONY: unit-tests
unit-tests: $(UNIT_TESTS)

$(UNIT_TESTS): $(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(WORKER_ARCHIVE) $(SHARED_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed $^ $(WORKER_LIBS) $(SHARED_LIBS) -o $@

$(BUILD)/tests/migrations: $(call objects,$(addprefix server/,log.c store/store.c store/database.c store/db.c store/sets.c))
$(BUILD)/tests/migrations: SHARED_LIBS += -lsqlite3

# The oracle alone, which tests/e2e/oracle_pipe.py feeds.
unit-tests: $(BUILD)/tests/evaluate

$(BUILD)/tests/evaluate: $(call objects,tests/oracle/evaluate.c) $(WORKER_ARCHIVE) $(SHARED_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed $^ $(WORKER_LIBS) $(SHARED_LIBS) -o $@

# Each harness in tests/fuzzers is a program, $(BUILD)/fuzzers/NAME, that replays files. `make fuzzers`
# builds them again under $(BUILD)/libfuzzer, with libFuzzer, and `make fuzz-parsers` runs those.
HARNESSES := $(addprefix $(BUILD)/fuzzers/,request expression x86_object amdgpu_object instruction)
HARNESS_MAIN := $(call objects,tests/fuzzers/replay.c)
FUZZER_FLAGS := -O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -DARENA_CHUNK_BYTES=0

.PHONY: harnesses fuzzers fuzz-parsers
unit-tests harnesses: $(HARNESSES)

$(HARNESSES): $(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzzers/%.o $(HARNESS_MAIN)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed $^ $(WORKER_LIBS) $(SHARED_LIBS) -o $@

$(BUILD)/fuzzers/request $(BUILD)/fuzzers/expression: $(SHARED_OBJECTS)
$(BUILD)/fuzzers/x86_object: $(call objects,worker/runner/loader.c worker/runner/memory.c)
$(BUILD)/fuzzers/x86_object: WORKER_LIBS += -Wl,--wrap=pages_new
$(BUILD)/fuzzers/amdgpu_object $(BUILD)/fuzzers/instruction: $(call objects,common/arena.c worker/problem.c \
	$(addprefix worker/target/amdgpu/,code_object.c elf_file.c link.c metadata.c))
$(BUILD)/fuzzers/instruction: $(call objects,worker/floats.c $(call sources,worker/target/amdgpu/emulator))

fuzzers:
	$(MAKE) harnesses BUILD=$(BUILD)/libfuzzer CC=clang-22 CFLAGS='$(FUZZER_FLAGS) -w' LDFLAGS=-fsanitize=fuzzer \
		HARNESS_MAIN=

fuzz-parsers: all fuzzers
	ASSAY_BUILD=$(BUILD) PYTHONPATH=tests/e2e $(PYTHON) tests/fuzzers/run.py $(or $(SECONDS_EACH),600) $(ONLY)

include tests/drivers/build.mk
