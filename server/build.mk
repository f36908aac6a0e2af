# The `assay` program. It never links LLVM.
SERVER_OBJECTS := $(call objects,$(call sources,server)) $(BUILD)/obj/embedded_files.o
SERVER_LIBS := -lmicrohttpd -lsqlite3 -lcurl -lgnutls -lnats
EMBEDDED_FILES := $(sort $(wildcard schema/*.json schema/schemas/*.json schema/migrations/*.sql server/cli/check/hip/*.h \
	$(addprefix server/dashboard/*.,html js css svg) $(addprefix examples/*.,json ll) $(addprefix examples/*/*.,json ll)))

all: $(BUILD)/assay

$(BUILD)/assay: $(SERVER_OBJECTS) $(SHARED_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(SERVER_LIBS) $(SHARED_LIBS) -o $@

$(BUILD)/obj/embedded_files.o: server/embed.sh server/embedded.h $(EMBEDDED_FILES)
	@mkdir -p $(@D)
	sh server/embed.sh $(EMBEDDED_FILES) > $(@:.o=.c)
	$(CC) $(PROJECT_FLAGS) $(CFLAGS) -c $(@:.o=.c) -o $@
