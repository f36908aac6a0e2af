/* Keeps out of a pipeline the passes that do something other than transform IR. Whether the rest exist
 * is for LLVM to say. */
#include "schema/reader.h"

#include <fnmatch.h>
#include <string.h>

enum { MOST_PIPELINE_BYTES = 64 << 10 };

static const char prints[] = "prints", writes[] = "writes files", reads[] = "reads files",
                  crashes[] = "stops the compiler on purpose";

/* From `opt --print-passes` of LLVM 19 and 22. A pattern matches a pass with its parameters. */
static const struct {
    const char *pattern, *fault;
} forbidden[] = {
    {"print*", prints},
    {"aa-eval*", prints},
    {"pa-eval*", prints},
    {"helloworld*", prints},
    {"lint*", prints},
    {"check-debugify*", prints},
    {"dot-*", writes},
    {"view-*", writes},
    {"insert-gcov-profiling*", writes},
    {"instrorderfile*", writes},
    {"function-import*", reads},
    {"memprof-use*", reads},
    {"pgo-instr-use*", reads},
    {"sample-profile*", reads},
    {"*ctx-prof-*", reads},
    {"*ir2vec*", reads},
    {"inliner-ml-advisor-*", reads},
    {"trigger-*", crashes},
    {"free-machine-function*", crashes},
    {"verify<safepoint-ir>", crashes},
    {"prof-verify*", crashes},
    {"instcombine*[<;]verify-fixpoint*", crashes},
};

bool read_passes(struct reader *reader, const cJSON *json, void *out) {
    if (!read_text(reader, json, out))
        return false;
    if (strlen(json->valuestring) > MOST_PIPELINE_BYTES)
        return refuse(reader, "invalid_value", "a pipeline has at most %d bytes", MOST_PIPELINE_BYTES);
    g_auto(GStrv) passes = g_strsplit_set(json->valuestring, ",()", -1); /* as LLVM splits it */
    for (char **pass = passes; *pass; pass++)
        for (size_t i = 0; i < G_N_ELEMENTS(forbidden); i++)
            if (fnmatch(forbidden[i].pattern, g_strstrip(*pass), 0) == 0)
                return refuse(reader, "forbidden_pass", "the pass \"%s\" is not allowed: it %s", *pass,
                              forbidden[i].fault);
    return true;
}
