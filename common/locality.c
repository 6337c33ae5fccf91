#include "common/locality.h"

#include "classad/eval.h"

const struct locality_words locality_words[LOCALITY_COUNT] = {
    [LOCALITY_MACHINE] = {"machine", "Machine", "WaitForMachine", "DataBytesOnMachine",
                          "MachineStarts"},
    [LOCALITY_RACK] = {"rack", "Rack", "WaitForRack", "DataBytesInRack", "RackStarts"},
    [LOCALITY_RACK_GROUP] = {"rack_group", "RackGroup", "WaitForRackGroup", "DataBytesInRackGroup",
                             "RackGroupStarts"},
    [LOCALITY_REMOTE] = {"remote", .bytes = "DataBytesRemote", .starts = "RemoteStarts"},
};

GPtrArray *job_data_files(const struct classad *job)
{
    const struct classad_expr *expr = classad_get(job, DATA_FILES_ATTRIBUTE);
    if (!expr)
        return NULL;
    struct classad_value list = classad_eval(expr, (struct classad_env){0});
    if (list.type != CLASSAD_LIST || !list.list->exprs)
        return NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < MIN(list.list->count, DATA_FILE_LIMIT); i++) {
        const struct classad_value *item = classad_expr_literal(list.list->exprs[i]);
        if (item && item->type == CLASSAD_STRING)
            g_ptr_array_add(names, (char *)item->string->text);
    }
    return names->len > 0 ? g_steal_pointer(&names) : NULL;
}
