/* knobs.h: the one table of the knobs that croft acts on, and the types that its rows name.
 *
 * A row whose name holds <something> stands for a family; what fills the brackets is the member. */
#pragma once

#include <stddef.h>

#include "common/config/settings.h"

enum knob_scope {
    KNOB_SINGLE,
    KNOB_SUBSYSTEM,   /* the member is the subsystem that is loading */
    KNOB_EVERY,       /* every member that is set is parsed into the same field, in name order */
    KNOB_GROUP,       /* the field is in a struct group_settings */
    KNOB_SHAPE,       /* the field is in a struct shape_share */
    KNOB_SLOT_TYPE,   /* the field is in a struct slot_type_settings */
    KNOB_CRON_JOB,    /* the field is in a struct cron_job_settings */
    KNOB_RESOURCE,    /* the field is in a struct resource_settings */
    KNOB_PERIODIC,    /* the field is in a struct site_rule */
    KNOB_REQUIREMENT, /* the same */
    KNOB_UNEXPANDED,  /* the row that lists the members reads it, with its macros left in */
};

struct knob_reader {
    const struct config *config;
    struct classad_context *context;
    unsigned sections;
    const struct remarks *faults; /* if set, it is told of each, and the reading goes on */
};

struct knob_value {
    const struct knob_reader *reader;
    const struct knob *knob;
    const char *name; /* with the member filled in */
    const char *member;
    const char *text; /* expanded, trimmed and not empty */
    struct origin origin;
};

/* A parser states only the cause of a fault. Rows may share a field: `init` and `clear`, which
 * are optional, then run more than once. */
struct knob_type {
    const char *name;
    bool (*parse)(const struct knob_value *value, void *field, struct error *err);
    void (*init)(const struct knob_reader *reader, void *field);
    void (*clear)(void *field);
};

struct knob {
    const char *name;
    const char *alias;             /* another spelling, or NULL */
    enum settings_section section; /* 0 for one that steers the loading itself */
    enum knob_scope scope;
    const struct knob_type *type;
    size_t offset;
    const char *default_text; /* what $(NAME) gives until the knob is set */
    const char *fallback;     /* what croft uses, unseen by macros, if the knob is undefined */
    bool has_field;           /* if not, the knob is read through other rows */
    bool may_be_empty;        /* set to nothing, it leaves its field zero, not at the default */
    bool only_if_set;         /* the default is for macros only, and leaves the field zero */
    bool required;            /* it is detected, and setting it to nothing is a fault */
    bool zero_is_unset;
    double least, most;         /* of a number; a `most` of 0 is no bound */
    const char *const *choices; /* of knob_choice, up to a NULL; the field is an index into them */
    const char *help;
    const struct knob *more; /* in the nameless row that ends a file's rows: the next file's */
};

/* Rows are read in order: where two share a field, the later adds to it or wins. */
extern const struct knob knobs[], hosts_knobs[], log_knobs[], negotiator_knobs[], job_knobs[],
    defrag_knobs[], startd_knobs[], data_knobs[], cron_knobs[], submit_knobs[], storage_knobs[];

#define EACH_KNOB(knob)                                                                            \
    for (const struct knob *(knob) = knobs; knob;                                                  \
         (knob) = (knob)[1].name ? (knob) + 1 : (knob)[1].more)

#define FIELD_OF(record, field) .offset = offsetof(struct record, field), .has_field = true
#define CHOICES(...)                                                                               \
    .type = &knob_choice, .choices = (const char *const[])                                         \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }

/* The name of a family's member, and the reverse: NULL unless `name` is of the family. The caller
 * frees each. */
char *knob_name_of(const struct knob *knob, const char *member);
char *knob_member_of(const struct knob *family, const char *name);

/* Parses the rows of one scope, for one member, into `record`. */
bool knobs_read(const struct knob_reader *reader, enum knob_scope scope, const char *member,
                void *record, struct error *err);

/* knob_types.c */
extern const struct knob_type knob_text, knob_path, knob_list, knob_boolean, knob_integer,
    knob_real, knob_seconds, knob_choice, knob_expression, knob_log_size, knob_debug_flags;

/* For a field that is a struct named_text. */
extern const struct knob_type knob_placed_text, knob_placed_list;
struct named_text named_text_of(const struct knob_value *value);
void named_text_clear(void *field);
bool named_text_parse(const struct knob_value *value, void *field, struct error *err);

/* knobs_confinement.c */
extern const struct knob confinement_knobs[];

/* knobs_tasks.c */
extern const struct knob task_knobs[];

/* knobs_cron.c */
extern const struct knob_type knob_arguments, knob_duration;

/* knobs_provision.c */
extern const struct knob provision_knobs[];

/* knobs_negotiator.c */
extern const struct knob_type knob_groups, knob_static_quota, knob_dynamic_quota, knob_limit;

/* knobs_startd.c */
extern const struct knob_type knob_rounding, knob_reserve, knob_slot_count, knob_slot_shares,
    knob_resource, knob_attribute_list, knob_slot_attribute;
