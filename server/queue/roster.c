#include "server/queue/roster.h"

#include <stdlib.h>

enum fit {
    FIT_NONE,
    FIT_OTHER, /* it does not list the target, but can compile for it or say why not */
    FIT_LISTED,
    FIT_DEVICE,
};

/* The first is above any version. */
enum { DEFAULT_SCORE = 1000, FIT_SCORE = 2 * DEFAULT_SCORE };

struct card {
    cJSON *hello;
    GHashTable *fits; /* by target */
    enum fit otherwise;
    int llvm;
    bool is_default;
};

struct roster {
    int64_t opens_at, settles_at;
    GMutex lock; /* over the cards, and all in them */
    GPtrArray *cards;
};

static void card_clear(struct card *card) {
    cJSON_Delete(card->hello);
    g_clear_pointer(&card->fits, g_hash_table_unref);
}

static void card_free(void *card) {
    card_clear(card);
    g_free(card);
}

static enum fit fit_of(const struct card *card, const char *target) {
    enum fit fit = GPOINTER_TO_INT(g_hash_table_lookup(card->fits, target));
    return fit ? fit : card->otherwise;
}

static void set_fit(struct card *card, const char *target, enum fit fit) {
    if (target)
        g_hash_table_insert(card->fits, g_strdup(target), GINT_TO_POINTER(fit));
}

static bool is_among(const cJSON *names, const char *name) {
    const cJSON *each = NULL;
    cJSON_ArrayForEach (each, names)
        if (g_strcmp0(cJSON_GetStringValue(each), name) == 0)
            return true;
    return false;
}

static void card_fill(struct card *card, const cJSON *hello, const cJSON *only) {
    card->hello = cJSON_Duplicate(hello, true);
    card->fits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    card->otherwise = only ? FIT_NONE : FIT_OTHER;
    card->llvm = (int)CLAMP(strtol(json_member_text(hello, "llvm"), NULL, 10), 0, DEFAULT_SCORE - 1);
    const cJSON *name = NULL;
    cJSON_ArrayForEach (name, only)
        set_fit(card, cJSON_GetStringValue(name), FIT_OTHER);
    cJSON *listed = json_member(card->hello, "targets");
    for (cJSON *entry = listed->child, *next; entry; entry = next) {
        const char *target = json_member_text(entry, "target");
        bool is_device = g_strcmp0(json_member_text(entry, "executor"), "device") == 0;
        next = entry->next;
        if (target && (!only || is_among(only, target)))
            set_fit(card, target, is_device ? FIT_DEVICE : FIT_LISTED);
        else
            cJSON_Delete(cJSON_DetachItemViaPointer(listed, entry));
    }
}

struct roster *roster_new(int64_t opens_at, int64_t settles_at) {
    struct roster roster = {opens_at, settles_at, .cards = g_ptr_array_new_with_free_func(card_free)};
    return g_memdup2(&roster, sizeof roster);
}

void roster_free(struct roster *roster) {
    g_ptr_array_unref(roster->cards);
    g_free(roster);
}

struct card *roster_join(struct roster *roster, const cJSON *hello, const cJSON *only, bool is_default) {
    struct card *card = g_new(struct card, 1);
    card->is_default = is_default;
    card_fill(card, hello, only);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->lock);
    g_ptr_array_add(roster->cards, card);
    return card;
}

void roster_update(struct roster *roster, struct card *card, const cJSON *hello) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->lock);
    card_clear(card);
    card_fill(card, hello, NULL);
}

void roster_leave(struct roster *roster, struct card *card) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->lock);
    g_ptr_array_remove(roster->cards, card);
}

/* This and the next need the lock. */
static int score(const struct roster *roster, const struct card *card, int llvm, const char *target) {
    const struct card *first = roster->cards->pdata[0];
    enum fit fit = llvm && llvm != card->llvm ? FIT_NONE : fit_of(card, target);
    bool is_usual = first->is_default && first->llvm == card->llvm;
    return fit ? (int)fit * FIT_SCORE + (is_usual ? DEFAULT_SCORE : card->llvm) : 0;
}

static const struct card *best_card(const struct roster *roster, int llvm, const char *target, int *best) {
    const struct card *found = NULL;
    *best = 0;
    for (guint i = 0; i < roster->cards->len; i++) {
        int its = score(roster, roster->cards->pdata[i], llvm, target);
        if (its > *best) {
            *best = its;
            found = roster->cards->pdata[i];
        }
    }
    return found;
}

bool roster_suits(struct roster *roster, const struct card *card, int llvm, const char *target) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->lock);
    int best = 0;
    best_card(roster, llvm, target, &best);
    if (g_get_monotonic_time() < (best < FIT_LISTED * FIT_SCORE ? roster->settles_at : roster->opens_at))
        return false;
    return card ? best && score(roster, card, llvm, target) == best : !best;
}

static void add_once(cJSON *list, const cJSON *item) {
    const cJSON *each = NULL;
    cJSON_ArrayForEach (each, list)
        if (cJSON_Compare(each, item, true))
            return;
    cJSON_AddItemToArray(list, cJSON_Duplicate(item, true));
}

GBytes *roster_describe(struct roster *roster) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->lock);
    g_autoptr(cJSON) all = cJSON_CreateObject();
    int best = 0;
    const struct card *usual = best_card(roster, 0, "cpu", &best);
    for (const char *const *name = (const char *[]){"llvm", "machine", NULL}; *name; name++)
        json_set(all, *name,
                 usual ? cJSON_Duplicate(json_member(usual->hello, *name), true) : cJSON_CreateNull());
    cJSON *targets = cJSON_AddArrayToObject(all, "targets"),
          *devices = cJSON_AddArrayToObject(all, "devices"),
          *workers = cJSON_AddArrayToObject(all, "workers");
    for (guint i = 0; i < roster->cards->len; i++) {
        const struct card *card = roster->cards->pdata[i];
        const cJSON *entry = NULL;
        cJSON_ArrayForEach (entry, json_member(card->hello, "targets"))
            if (best_card(roster, 0, json_member_text(entry, "target"), &best) == card)
                add_once(targets, entry);
        cJSON_ArrayForEach (entry, json_member(card->hello, "devices"))
            add_once(devices, entry);
        add_once(workers, card->hello);
    }
    return json_print_bytes(all);
}

/* It is a token of a subject, and a consumer's name. */
char *card_lane(const struct card *card, const char *target) {
    static const char *const endings[] = {"-none", "-other", "", "-device"};
    char *lane =
        g_strdup_printf("%d-%s%s", card->llvm, g_hash_table_contains(card->fits, target) ? target : "any",
                        endings[fit_of(card, target)]);
    return g_strcanon(lane, G_CSET_a_2_z G_CSET_DIGITS "_", '-');
}

static void add_lane(cJSON *lanes, const struct card *card, const char *target) {
    g_autofree char *lane = card_lane(card, target);
    g_autoptr(cJSON) name = cJSON_CreateString(lane);
    add_once(lanes, name);
}

cJSON *card_lanes(const struct card *card) {
    cJSON *lanes = cJSON_CreateArray();
    g_autofree const char **targets = (const char **)g_hash_table_get_keys_as_array(card->fits, NULL);
    for (const char **target = targets; *target; target++)
        add_lane(lanes, card, *target);
    if (card->otherwise)
        add_lane(lanes, card, "");
    return lanes;
}

const cJSON *card_hello(const struct card *card) {
    return card->hello;
}
