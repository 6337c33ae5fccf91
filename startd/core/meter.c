#include "startd/core/meter.h"

#include "classad/eval.h"

void meter_init(struct meter *meter)
{
    *meter = (struct meter){.due_ms = NEVER, .asked_ms = NEVER, .cpus = -1};
}

/* A process that is reaped in mid-count goes missing from it, and the time seems to fall. */
void meter_add(struct meter *meter, const struct job_usage *usage)
{
    struct job_usage *last = &meter->last;
    if (usage->at_ms > last->at_ms && usage->cpu_ms >= last->cpu_ms) {
        if (last->at_ms > 0)
            meter->cpus =
                (double)(usage->cpu_ms - last->cpu_ms) / (double)(usage->at_ms - last->at_ms);
        last->at_ms = usage->at_ms;
        last->cpu_ms = usage->cpu_ms;
    }
    last->resident_kib = MAX(last->resident_kib, usage->resident_kib);
    last->image_kib = MAX(last->image_kib, usage->image_kib);
    last->disk_kib = usage->disk_kib;
    meter->known = true;
}

void meter_show(const struct meter *meter, struct classad *ad)
{
    classad_remove(ad, "MemoryUsage");
    classad_remove(ad, "ResidentSetSize");
    classad_remove(ad, "CpusUsage");
    if (!meter->known)
        return;
    classad_set_integer(ad, "MemoryUsage", (meter->last.resident_kib + 1023) / 1024);
    classad_set_integer(ad, "ResidentSetSize", meter->last.resident_kib);
    classad_set_integer(ad, "ImageSize", meter->last.image_kib);
    if (meter->with_disk)
        classad_set_integer(ad, "DiskUsage", meter->last.disk_kib);
    if (meter->cpus >= 0)
        classad_set_real(ad, "CpusUsage", meter->cpus);
}

void meter_recall(struct meter *meter, const struct classad *ad)
{
    meter->known = classad_get(ad, "ResidentSetSize");
    meter->with_disk = classad_get(ad, "DiskUsage");
    meter->last.resident_kib = classad_integer_of(ad, "ResidentSetSize", 0);
    meter->last.image_kib = classad_integer_of(ad, "ImageSize", 0);
    meter->last.disk_kib = classad_integer_of(ad, "DiskUsage", 0);
    meter->cpus = classad_real_of(ad, "CpusUsage", -1);
}
