#include "common/security/access.h"

#include <arpa/inet.h>
#include <fnmatch.h>

#include "common/config/macros.h"
#include "common/config/text.h"

/* Entries */

struct entry {
    char *user;
    char *host;
};

static void entry_clear(struct entry *entry)
{
    g_free(entry->user);
    g_free(entry->host);
}

#define AUTO_ENTRY __attribute__((cleanup(entry_clear))) struct entry

struct address {
    uint8_t bytes[16];
    size_t length;
};

static bool address_parse(const char *text, size_t length, struct address *address)
{
    bool bracketed = length >= 2 && text[0] == '[' && text[length - 1] == ']';
    g_autofree char *bare = bracketed ? g_strndup(text + 1, length - 2) : g_strndup(text, length);
    address->length = strchr(bare, ':') ? 16 : 4;
    return inet_pton(address->length == 4 ? AF_INET : AF_INET6, bare, address->bytes) == 1;
}

/* "/24" or "/255.255.255.0", or nothing for one address. */
static bool mask_parse(const char *text, size_t length, struct address *mask)
{
    guint64 bits = 8 * length;
    if (*text && !g_ascii_string_to_unsigned(text + 1, 10, 0, bits, &bits, NULL))
        return address_parse(text + 1, strlen(text + 1), mask) && mask->length == length;
    *mask = (struct address){.length = length};
    for (size_t i = 0; i < bits; i++)
        mask->bytes[i / 8] |= 0x80 >> i % 8;
    return true;
}

static bool network_parse(const char *text, struct address *base, struct address *mask)
{
    size_t length = strcspn(text, "/");
    return address_parse(text, length, base) && mask_parse(text + length, base->length, mask);
}

static bool is_network(const char *text)
{
    struct address base, mask;
    return network_parse(text, &base, &mask);
}

static bool network_holds(const char *network, const char *text)
{
    struct address base, mask, address;
    if (!network_parse(network, &base, &mask) || !address_parse(text, strlen(text), &address) ||
        address.length != base.length)
        return false;
    for (size_t i = 0; i < base.length; i++)
        if ((address.bytes[i] ^ base.bytes[i]) & mask.bytes[i])
            return false;
    return true;
}

/* Such as "10.5.*", and unlike a name, which has a letter. */
static bool is_address_pattern(const char *host)
{
    return !host[strspn(host, G_CSET_DIGITS ".*")] || strchr(host, ':');
}

static struct entry entry_parse(const char *text)
{
    const char *slash = strchr(text, '/');
    if (slash && !is_network(text))
        return (struct entry){g_strndup(text, slash - text), g_strdup(slash + 1)};
    if (strchr(text, '@'))
        return (struct entry){g_strdup(text), g_strdup("*")};
    return (struct entry){g_strdup("*"), g_strdup(text)};
}

static bool fits(const char *pattern, const char *text)
{
    return text && fnmatch(pattern, text, FNM_CASEFOLD | FNM_NOESCAPE) == 0;
}

/* Deciding */

struct subject {
    char *user;       /* with the domain */
    const char *host; /* or NULL */
    const char *address;
};

static bool entry_names(const struct entry *entry, const struct subject *subject)
{
    bool by_address = is_address_pattern(entry->host);
    return fits(entry->user, subject->user) &&
           (fits(entry->host, by_address ? subject->address : subject->host) ||
            network_holds(entry->host, subject->address));
}

static bool list_names(const struct named_text *list, const struct subject *subject)
{
    g_auto(GStrv) texts = text_split_list(list->text);
    for (char **text = texts; *text; text++) {
        AUTO_ENTRY entry = entry_parse(*text);
        if (entry_names(&entry, subject))
            return true;
    }
    return false;
}

/* The levels on the way to each role, from the lowest, up to ACCESS_LEVEL_COUNT. */
static const enum access_level ladders[ROLE_COUNT][ACCESS_LEVEL_COUNT] = {
    [ROLE_READER] = {ACCESS_READ, ACCESS_LEVEL_COUNT},
    [ROLE_USER] = {ACCESS_READ, ACCESS_WRITE, ACCESS_LEVEL_COUNT},
    [ROLE_ADMINISTRATOR] = {ACCESS_READ, ACCESS_WRITE, ACCESS_ADMINISTRATOR, ACCESS_LEVEL_COUNT},
    [ROLE_MACHINE] = {ACCESS_READ, ACCESS_WRITE, ACCESS_DAEMON, ACCESS_ADVERTISE_STARTD,
                      ACCESS_LEVEL_COUNT},
};

/* The list that keeps the subject from the role, or NULL. A denial at any level on the way counts,
 * and of the ALLOW lists the highest that is set. */
static const struct named_text *obstacle(const struct access_settings *access, enum role role,
                                         const struct subject *subject)
{
    const struct named_text *allowed = NULL;
    for (const enum access_level *level = ladders[role]; *level != ACCESS_LEVEL_COUNT; level++) {
        if (list_names(&access->deny[*level], subject))
            return &access->deny[*level];
        if (access->allow[*level].text)
            allowed = &access->allow[*level];
    }
    return allowed && !list_names(allowed, subject) ? allowed : NULL;
}

static struct subject subject_of(const struct host_settings *host,
                                 const struct applicant *applicant)
{
    bool is_machine = applicant->role == ROLE_MACHINE;
    const char *local_host = applicant->address ? NULL : host->full_hostname;
    return (struct subject){
        .user = g_strconcat(is_machine ? "condor" : applicant->name, "@", host->uid_domain, NULL),
        .host = is_machine ? applicant->name : local_host,
        .address = applicant->address ? applicant->address : "127.0.0.1",
    };
}

bool access_grant(const struct settings *settings, const struct applicant *applicant,
                  enum role *granted, struct error *err)
{
    struct subject subject = subject_of(&settings->host, applicant);
    g_autofree char *user = subject.user;
    *granted = applicant->role;
    const struct named_text *list;
    while ((list = obstacle(&settings->access, *granted, &subject))) {
        if (*granted == ROLE_MACHINE || *granted == ROLE_READER)
            return error_set(err, "%s shuts out %s at %s", list->knob, user, subject.address);
        *granted = *granted == ROLE_ADMINISTRATOR ? ROLE_USER : ROLE_READER;
    }
    return true;
}

/* Reviewing */

/* What is wrong with it, or NULL. */
static const char *entry_flaw(const struct entry *entry, bool is_for_machines)
{
    if (is_network(entry->host))
        return NULL;
    if (strpbrk(entry->host, "/+{<") || (!strchr(entry->user, '@') && !strchr(entry->user, '*')))
        return "is not of the form user@domain/host, and matches nobody";
    if (!is_for_machines && !is_address_pattern(entry->host))
        return "matches no user on another host, since croft looks up no names: give addresses";
    return NULL;
}

static void review_list(const struct named_text *list, enum access_level level,
                        const struct remarks *remarks)
{
    g_auto(GStrv) texts = text_split_list(list->text);
    for (char **text = texts; *text; text++) {
        AUTO_ENTRY entry = entry_parse(*text);
        const char *flaw = entry_flaw(&entry, level >= ACCESS_DAEMON);
        if (flaw)
            remark(remarks, list->origin, "%s: \"%.200s\" %s", list->knob, *text, flaw);
    }
}

static void review_lists(const struct settings *settings, const struct remarks *remarks)
{
    for (enum access_level level = 0; level < ACCESS_LEVEL_COUNT; level++) {
        review_list(&settings->access.allow[level], level, remarks);
        review_list(&settings->access.deny[level], level, remarks);
    }
    struct subject root = subject_of(&settings->host, &(struct applicant){.name = "root"});
    const struct named_text *list = obstacle(&settings->access, ROLE_ADMINISTRATOR, &root);
    if (list)
        remark(remarks, list->origin, "%s does not bind root or the daemons' user on this host",
               list->knob);
    g_free(root.user);
}

bool access_is_about_security(const char *name)
{
    static const char *const prefixes[] = {"ALLOW_", "DENY_", "HOSTALLOW_", "HOSTDENY_", "SEC_"};
    const char *dot = strrchr(name, '.');
    const char *plain = dot ? dot + 1 : name;
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (text_after(plain, prefixes[i]))
            return !text_same(plain, "ALLOW_PSLOT_PREEMPTION");
    return false;
}

static bool is_a_list(const struct access_settings *access, const char *name)
{
    const char *plain = text_after(name, "NEGOTIATOR.");
    for (enum access_level level = 0; level < ACCESS_LEVEL_COUNT; level++) {
        const char *knobs[] = {access->allow[level].knob, access->deny[level].knob};
        for (size_t i = 0; i < G_N_ELEMENTS(knobs); i++)
            if (knobs[i] && text_same(knobs[i], plain ? plain : name))
                return true;
    }
    return false;
}

static const char *why_idle(const char *name, bool enforces)
{
    if (text_after(name, "SEC_"))
        return "has no effect: croft always knows a peer by its uid, or by its token over TLS 1.3";
    return enforces ? "has no effect: it is not one of the lists that croft enforces"
                    : "has no effect on this host: only the negotiator's lists count";
}

void access_review(const struct config *config, const struct settings *settings, bool enforces,
                   const struct remarks *remarks)
{
    const GPtrArray *set = macros_all(config_macros(config));
    for (size_t i = 0; i < set->len; i++) {
        const struct macro *macro = set->pdata[i];
        if (macro->text->len > 0 && access_is_about_security(macro->name) &&
            !is_a_list(&settings->access, macro->name))
            remark(remarks, macro->origin, "%s %s", macro->name, why_idle(macro->name, enforces));
    }
    review_lists(settings, remarks);
}
