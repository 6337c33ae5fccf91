#include "common/config/detect.h"

#include <arpa/inet.h>
#include <hwloc.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/config/text.h"

static char *number_text(long long number)
{
    return g_strdup_printf("%lld", number);
}

/* Going through the hosts database reads only the local file, where a lookup could wait. */
static char *full_hostname(void)
{
    const char *host = g_get_host_name();
    if (strchr(host, '.'))
        return g_strdup(host);
    char *found = NULL;
    sethostent(false);
    for (const struct hostent *entry; !found && (entry = gethostent());) {
        const char *domain = text_after(entry->h_name, host);
        if (domain && *domain == '.')
            found = g_strdup(entry->h_name);
    }
    endhostent();
    return found ? found : g_strdup(host);
}

static char *ip_address(void)
{
    char text[INET_ADDRSTRLEN] = "127.0.0.1";
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) < 0)
        return g_strdup(text);
    for (const struct ifaddrs *at = interfaces; at; at = at->ifa_next) {
        if (at->ifa_addr && at->ifa_addr->sa_family == AF_INET && !(at->ifa_flags & IFF_LOOPBACK)) {
            inet_ntop(AF_INET, &((struct sockaddr_in *)at->ifa_addr)->sin_addr, text, sizeof text);
            break;
        }
    }
    freeifaddrs(interfaces);
    return g_strdup(text);
}

static char *uname_arch(void)
{
    struct utsname system = {0};
    uname(&system);
    return g_strdup(system.machine);
}

static char *arch(void)
{
    g_autofree char *machine = uname_arch();
    if (g_pattern_match_simple("i?86", machine))
        return g_strdup("INTEL");
    return g_strdup(g_str_equal(machine, "x86_64") ? "X86_64" : machine);
}

static char *opsys_name(void)
{
    static const char *const spellings[][2] = {
        {"almalinux", "AlmaLinux"}, {"amzn", "AmazonLinux"},       {"centos", "CentOS"},
        {"rhel", "RedHat"},         {"opensuse-leap", "openSUSE"}, {"scientific", "SL"},
    };
    g_autofree char *id = g_get_os_info(G_OS_INFO_KEY_ID);
    if (!id)
        return g_strdup("LINUX");
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (g_str_equal(id, spellings[i][0]))
            return g_strdup(spellings[i][1]);
    id[0] = g_ascii_toupper(id[0]);
    return g_steal_pointer(&id);
}

static char *opsys_long_name(void)
{
    char *name = g_get_os_info(G_OS_INFO_KEY_PRETTY_NAME);
    return name ? name : opsys_name();
}

/* Release 9.4 is 904. */
static long long release_number(void)
{
    g_autofree char *version = g_get_os_info(G_OS_INFO_KEY_VERSION_ID);
    char *end = NULL;
    long long major = g_ascii_strtoll(version ? version : "", &end, 10);
    return major * 100 + (*end == '.' ? g_ascii_strtoll(end + 1, NULL, 10) % 100 : 0);
}

static char *opsys_version(void)
{
    return number_text(release_number());
}

static char *opsys_major_version(void)
{
    return number_text(release_number() / 100);
}

static char *opsys_and_version(void)
{
    g_autofree char *name = opsys_name();
    return g_strdup_printf("%s%lld", name, release_number() / 100);
}

static char *count_in_topology(hwloc_obj_type_t type)
{
    hwloc_topology_t topology = NULL;
    if (hwloc_topology_init(&topology) < 0)
        return NULL;
    int count = hwloc_topology_load(topology) < 0 ? 0 : hwloc_get_nbobjs_by_type(topology, type);
    hwloc_topology_destroy(topology);
    return number_text(MAX(count, 1));
}

static char *hardware_threads(void)
{
    return count_in_topology(HWLOC_OBJ_PU);
}

static char *physical_cores(void)
{
    return count_in_topology(HWLOC_OBJ_CORE);
}

static char *memory_mib(void)
{
    return number_text((long long)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20);
}

static char *user_name(void)
{
    const struct passwd *account = getpwuid(getuid());
    return account ? g_strdup(account->pw_name) : number_text(getuid());
}

static char *condor_home(void)
{
    const struct passwd *account = getpwnam("condor");
    return account ? g_strdup(account->pw_dir) : NULL;
}

static char *user_id(void)
{
    return number_text(getuid());
}

static char *group_id(void)
{
    return number_text(getgid());
}

static char *process_id(void)
{
    return number_text(getpid());
}

static char *parent_id(void)
{
    return number_text(getppid());
}

char *detect_value(const char *name)
{
    static const struct {
        const char *name;
        char *(*detect)(void);
    } detectors[] = {
        {"ARCH", arch},
        {"DETECTED_CORES", hardware_threads},
        {"DETECTED_MEMORY", memory_mib},
        {"DETECTED_PHYSICAL_CPUS", physical_cores},
        {"FULL_HOSTNAME", full_hostname},
        {"IP_ADDRESS", ip_address},
        {"IPV4_ADDRESS", ip_address},
        {"OPSYSANDVER", opsys_and_version},
        {"OPSYSLONGNAME", opsys_long_name},
        {"OPSYSMAJORVER", opsys_major_version},
        {"OPSYSNAME", opsys_name},
        {"OPSYSSHORTNAME", opsys_name},
        {"OPSYSVER", opsys_version},
        {"PID", process_id},
        {"PPID", parent_id},
        {"REAL_GID", group_id},
        {"REAL_UID", user_id},
        {"TILDE", condor_home},
        {"UNAME_ARCH", uname_arch},
        {"USERNAME", user_name},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(detectors); i++)
        if (text_same(detectors[i].name, name))
            return detectors[i].detect();
    return NULL;
}
