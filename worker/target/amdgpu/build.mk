WORKER_LIBS += -lmsgpackc

# The emulator's loops over lanes must vectorise, and rows of its tables leave out what is zero.
$(BUILD)/obj/worker/target/amdgpu/emulator/%.o: FILE_FLAGS += -ftree-vectorize -fno-trapping-math \
	-Wno-missing-field-initializers
