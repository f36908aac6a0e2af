# Stand-ins for the libraries of the GPUs' drivers.
unit-tests: $(BUILD)/tests/hip.so $(BUILD)/tests/cuda.so

DRIVER_OBJECTS := $(call objects,$(call sources,tests/drivers worker/target/amdgpu) \
	common/arena.c worker/problem.c)
$(DRIVER_OBJECTS): FILE_FLAGS += -fPIC -fno-semantic-interposition
$(DRIVER_OBJECTS): tests/drivers/build.mk

$(BUILD)/tests/hip.so: $(call objects,common/arena.c) $(WORKER_ARCHIVE)
$(BUILD)/tests/hip.so $(BUILD)/tests/cuda.so: $(BUILD)/tests/%.so: $(BUILD)/obj/tests/drivers/%.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-Bsymbolic,--as-needed $^ $(WORKER_LIBS) $(SHARED_LIBS) -o $@
