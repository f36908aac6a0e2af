# assay-worker, and assay-runner and assay-launcher, which it starts from its own folder.
WORKER_OBJECTS := $(call objects,$(filter-out worker/main.c worker/runner/% worker/launcher/%,$(call sources,worker)))
WORKER_ARCHIVE := $(BUILD)/libworker.a
# isl comes first, since libLLVM exports the copy that Polly has, in a version that varies with it.
WORKER_LIBS := -lisl -L$(shell $(LLVM_CONFIG) --libdir 2>/dev/null) -lLLVM-$(LLVM) -lseccomp -lz3 -lmpfr -lgmp -lz

all: $(BUILD)/assay-worker $(BUILD)/assay-runner $(BUILD)/assay-launcher

$(BUILD)/obj/worker/oracle/%.o $(BUILD)/obj/worker/check/%.o: FILE_FLAGS += -O3 -fno-trapping-math

$(BUILD)/obj/worker/oracle/import/calls.o: worker/oracle/import/library.ll

# Only the stamp of the LLVM in use exists, so that a change of version rebuilds.
LLVM_STAMP := $(BUILD)/obj/llvm-$(LLVM).stamp
$(LLVM_STAMP):
	@mkdir -p $(@D)
	@rm -f $(@D)/llvm-*.stamp
	@touch $@
$(call objects,$(call sources,worker tests)): $(LLVM_STAMP)

$(WORKER_ARCHIVE): $(WORKER_OBJECTS)
	@rm -f $@
	$(AR) qcs $@ $^

# Symbols are bound at start-up, or every forked job would look them up again.
$(BUILD)/assay-worker: $(call objects,worker/main.c) $(WORKER_ARCHIVE) $(SHARED_OBJECTS) \
		| $(BUILD)/assay-runner $(BUILD)/assay-launcher
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,-z,now $^ $(WORKER_LIBS) $(SHARED_LIBS) -o $@

# The runner catches faults, switches stacks and caps its address space: AddressSanitizer and
# the fortified longjmp allow none of that.
RUNNER_FLAGS := -fno-sanitize=address -U_FORTIFY_SOURCE
RUNNER_OBJECTS := $(patsubst %.c,$(BUILD)/obj/runner/%.o,$(call sources,worker/runner) worker/process/confine.c)
RUNNER_BUILTINS := $(firstword $(wildcard \
	$(shell $(LLVM_CONFIG) --libdir 2>/dev/null)/clang/$(LLVM)/lib/linux/libclang_rt.builtins-x86_64.a) \
	install-libclang-rt-$(LLVM)-dev)

$(BUILD)/obj/runner/%.o: %.c $(LLVM_STAMP)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CFLAGS) $(RUNNER_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/assay-runner: $(RUNNER_OBJECTS) $(RUNNER_BUILTINS)
	$(CC) $(CFLAGS) $(RUNNER_FLAGS) $(LDFLAGS) -Wl,-z,now,-z,noexecstack $^ -lm -o $@

unit-tests: $(BUILD)/assay-runner

# It links only the C library, so that a GPU's driver meets none of ours.
$(BUILD)/assay-launcher: $(call objects,$(call sources,worker/launcher) worker/process/confine.c \
		worker/process/descriptors.c)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@

BUNDLE_CACHE ?= $(BUILD)/bundle-cache
.PHONY: bundle
bundle: $(addprefix $(BUILD)/,assay assay-worker assay-runner assay-launcher)
	@$(INSTALL_PACKAGES) bundle
	scripts/bundle.sh $(BUILD)/assay.tar.xz $(BUNDLE_CACHE) $^

-include $(wildcard worker/target/*/build.mk)
