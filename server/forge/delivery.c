#include "server/forge/delivery.h"

#include <gnutls/crypto.h>
#include <string.h>

enum { DIGEST_BYTES = 32 };

static bool sign(const struct hook *hook, const char *text, size_t length, uint8_t digest[DIGEST_BYTES]) {
    return gnutls_hmac_fast(GNUTLS_MAC_SHA256, hook->secret, strlen(hook->secret), text, length, digest) == 0;
}

/* Compares digests, which have one length whatever the texts have. */
static bool same_text(const struct hook *hook, const char *one, const char *other) {
    uint8_t first[DIGEST_BYTES], second[DIGEST_BYTES];
    return sign(hook, one, strlen(one), first) && sign(hook, other, strlen(other), second) &&
           gnutls_memcmp(first, second, DIGEST_BYTES) == 0;
}

bool delivery_is_authentic(const struct hook *hook, const char *proof, const char *body, size_t length) {
    if (!hook->forge->signature_prefix)
        return proof && same_text(hook, proof, hook->secret);
    uint8_t digest[DIGEST_BYTES];
    if (!proof || !sign(hook, body, length, digest))
        return false;
    g_autoptr(GString) signature = g_string_new(hook->forge->signature_prefix);
    for (int i = 0; i < DIGEST_BYTES; i++)
        g_string_append_printf(signature, "%02x", digest[i]);
    return same_text(hook, proof, signature->str);
}

static bool ignore(struct delivery *delivery, const char *why) {
    delivery->ignored = why;
    return true;
}

static bool lacks(struct reader *reader, const char *path) {
    return refuse(reader, "invalid_value", "the payload has no valid \"%s\"", path);
}

static bool need_text(struct reader *reader, const cJSON *json, const char *path, const char **text) {
    return (*text = json_text_at(json, path)) || lacks(reader, path);
}

static bool need_commit(struct reader *reader, const cJSON *json, const char *path, const char **commit) {
    return is_commit_id(*commit = json_text_at(json, path)) || lacks(reader, path);
}

static bool read_push(struct reader *reader, const cJSON *json, struct delivery *delivery) {
    static const char branches[] = "refs/heads/";
    struct run *run = &delivery->run;
    const char *ref = NULL;
    if (!need_text(reader, json, "ref", &ref) || !need_commit(reader, json, "after", &run->commit))
        return false;
    if (!g_str_has_prefix(ref, branches))
        return ignore(delivery, "only branches are checked");
    run->branch = ref + strlen(branches);
    return run->commit[strspn(run->commit, "0")] || ignore(delivery, "the branch was deleted");
}

static bool brings_commits(const struct forge *forge, const cJSON *json, const char *action) {
    const char *old_commit = forge->pull_request->old_commit;
    if (strcmp(action, forge->update_action) == 0)
        return !old_commit || json_text_at(json, old_commit);
    return strcmp(action, forge->open_action) == 0 || strcmp(action, forge->reopen_action) == 0;
}

/* Only a branch of the repository itself shows that the author may write to it. A deleted fork has no id,
 * and Gitea lets any reader push a pull request to a bare ref. */
static bool is_from_fork(const struct pull_request_paths *paths, const cJSON *json, const char *branch) {
    uint64_t head = 0, base = 0;
    return !json_whole_number(json_at(json, paths->head_repository), &head) ||
           !json_whole_number(json_at(json, paths->base_repository), &base) || head != base ||
           g_str_has_prefix(branch, "refs/");
}

static bool read_fork(struct reader *reader, const cJSON *json, struct delivery *delivery) {
    const struct forge *forge = delivery->hook->forge;
    const struct pull_request_paths *paths = forge->pull_request;
    struct run *run = &delivery->run;
    if (!delivery->hook->fork_pull_requests)
        return ignore(delivery, "it comes from a fork, and the hook does not set fork_pull_requests");
    if (!need_text(reader, json, paths->base_branch, &run->base_branch))
        return false;
    /* A status belongs to the commit, so one earned against a branch with weaker checks would count on all.
     */
    if (g_strcmp0(run->base_branch, json_text_at(json, forge->default_branch_path)) != 0)
        return ignore(delivery, "a fork's pull request is checked only against the default branch");
    return !paths->base_commit || need_commit(reader, json, paths->base_commit, &run->base_commit);
}

static bool read_pull_request(struct reader *reader, const cJSON *json, struct delivery *delivery) {
    const struct pull_request_paths *paths = delivery->hook->forge->pull_request;
    struct run *run = &delivery->run;
    const char *action = json_text_at(json, paths->action);
    if (!action || !brings_commits(delivery->hook->forge, json, action))
        return ignore(delivery, "this action brings no commits");
    uint64_t number = 0;
    if (!json_whole_number(json_at(json, paths->number), &number) || number == 0 || number > INT64_MAX)
        return lacks(reader, paths->number);
    run->pull_request = (int64_t)number;
    return need_commit(reader, json, paths->commit, &run->commit) &&
           need_text(reader, json, paths->branch, &run->branch) &&
           (!is_from_fork(paths, json, run->branch) || read_fork(reader, json, delivery));
}

bool read_delivery(struct reader *reader, const cJSON *json, void *out) {
    struct delivery *delivery = out;
    const struct hook *hook = delivery->hook;
    bool is_push = strcmp(delivery->event, hook->forge->push_event) == 0;
    if (!is_push && strcmp(delivery->event, hook->forge->pull_request_event) != 0)
        return ignore(delivery, "only pushes to branches and pull requests are checked");
    const char *repository = NULL;
    if (!need_text(reader, json, hook->forge->repository_path, &repository))
        return false;
    if (g_ascii_strcasecmp(repository, hook->repository) != 0)
        return ignore(delivery, arena_printf(reader->arena, "this hook serves %s", hook->repository));
    delivery->run = (struct run){.hook = hook->name, .repository = hook->repository};
    return is_push ? read_push(reader, json, delivery) : read_pull_request(reader, json, delivery);
}
