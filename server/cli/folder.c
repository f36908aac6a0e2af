#include "server/cli/folder.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

GBytes *folder_read_file(const char *path, size_t most, char **error) {
    FILE *file = fopen(path, "rbe");
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    guint8 block[1 << 16];
    while (file && bytes->len <= MIN(most, G_MAXINT) && !feof(file) && !ferror(file))
        g_byte_array_append(bytes, block, fread(block, 1, sizeof block, file));
    int fault = !file || ferror(file) ? errno : bytes->len > G_MAXINT ? EFBIG : 0;
    if (file)
        fclose(file);
    if (!fault)
        return g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
    *error = g_strdup(g_strerror(fault));
    return NULL;
}

/* A checkout's links could otherwise have any file on the machine sent to a server. */
static GBytes *read_inside(void *root, const char *path, size_t most, char **error) {
    g_autofree char *joined = g_build_filename(root, path, NULL);
    g_autofree char *folder = realpath(root, NULL), *file = realpath(joined, NULL);
    if (!folder || !file) {
        *error = g_strdup(g_strerror(errno));
        return NULL;
    }
    g_autofree char *prefix = g_build_path("/", folder, "/", NULL);
    if (g_str_has_prefix(file, prefix))
        return folder_read_file(file, most, error);
    *error = g_strdup("it is a link that leads out of the folder");
    return NULL;
}

static GPtrArray *list_inside(void *root, const char *folder, char **error) {
    g_autofree char *start = g_strconcat(root, "/", folder, NULL);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    FTS *walk = fts_open((char *[]){start, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; walk && !*error && (entry = fts_read(walk));) {
        int kind = entry->fts_info;
        if (entry->fts_level > 0 && (kind == FTS_F || kind == FTS_SL))
            g_ptr_array_add(files, g_strdup(entry->fts_path + strlen(root) + 1));
        else if (kind == FTS_D && strcmp(entry->fts_name, ".git") == 0)
            fts_set(walk, entry, FTS_SKIP);
        else if ((kind == FTS_DNR || kind == FTS_NS || kind == FTS_ERR) && entry->fts_errno != ENOENT)
            *error = g_strdup_printf("%s: %s", entry->fts_path, g_strerror(entry->fts_errno));
    }
    if (walk)
        fts_close(walk);
    return *error ? NULL : g_steal_pointer(&files);
}

struct tree folder_tree(const char *root) {
    return (struct tree){list_inside, read_inside, (char *)root};
}

char *folder_write_file(const char *path, const char *text) {
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GError) error = NULL;
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return g_strdup_printf("cannot make %s: %s", folder, g_strerror(errno));
    bool written = g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0666, &error);
    return written ? NULL : g_strdup(error->message);
}

char *folder_make_temporary(char **path) {
    g_autoptr(GError) error = NULL;
    *path = g_dir_make_tmp("assay-XXXXXX", &error);
    return *path ? NULL : g_strdup(error->message);
}

void folder_remove(const char *path) {
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return;
    for (FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info != FTS_D)
            remove(entry->fts_path);
    fts_close(walk);
}
