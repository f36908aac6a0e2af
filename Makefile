# `make` builds; `make run` and `make test` also install what is missing. See README.md.
LLVM  ?= 22
BUILD ?= build
CFLAGS ?= -O2 -g1

ifdef SANITIZE
override CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif

LLVM_CONFIG := llvm-config-$(LLVM)
system_includes = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(1) 2>/dev/null))
PROJECT_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. -DASSAY_LLVM=$(LLVM) -Wall -Wextra -Werror -Wshadow \
	-ffp-contract=off -fno-math-errno $(call system_includes,glib-2.0) \
	-isystem $(shell $(LLVM_CONFIG) --includedir 2>/dev/null)

sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

SHARED_OBJECTS := $(call objects,$(call sources,common schema))
SHARED_LIBS := -lcjson -lglib-2.0 -lm

.PHONY: all clean
all:

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CFLAGS) $(FILE_FLAGS) -MMD -MP -c $< -o $@

clean:
	rm -rf $(BUILD)

include $(wildcard server/build.mk worker/build.mk tests/build.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
