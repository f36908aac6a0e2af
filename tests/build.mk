# Each tests/unit/NAME.c is a program, $(BUILD)/tests/NAME. tests/e2e/test_unit.py runs them.
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*.c))

.PHONY: unit-tests
unit-tests: $(UNIT_TESTS)

$(UNIT_TESTS): $(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(WORKER_ARCHIVE) $(SHARED_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed $^ $(WORKER_LIBS) $(SHARED_LIBS) -o $@

$(BUILD)/tests/migrations: $(call objects,$(addprefix server/store/,store.c db.c sets.c))
$(BUILD)/tests/migrations: SHARED_LIBS += -lsqlite3

# The oracle alone, which tests/e2e/oracle_pipe.py feeds.
unit-tests: $(BUILD)/tests/evaluate

$(BUILD)/tests/evaluate: $(call objects,tests/oracle/evaluate.c) $(WORKER_ARCHIVE) $(SHARED_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed $^ $(WORKER_LIBS) $(SHARED_LIBS) -o $@

include tests/drivers/build.mk
