/* baseline.cc: the benchmark's work done with HTCondor's libclassad. Only baseline.py builds it.
 *
 *     baseline read ADS                        as twin.c
 *     baseline evaluate MACHINES JOBS NOW      as twin.c
 *     baseline match MACHINES JOBS NOW PLAN    a negotiator's inner loop: see match()
 *
 * Each prints on stderr how many things it did, the processor seconds that those took, and a sum
 * by which its answers can be checked. */
#include <array>
#include <ctime>
#include <fstream>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include <classad/classad_distribution.h>

#include "twin.h" /* not from the top of the tree, where classad/ is ours */

using classad::ClassAd;
using classad::ExprTree;
using classad::MatchClassAd;
using Ads = std::vector<std::unique_ptr<ClassAd>>;
using Ranks = std::array<double, 3>;

static time_t now_s;

/* The library has no other way to be told the time. */
extern "C" time_t time(time_t *result) noexcept
{
    return result ? *result = now_s : now_s;
}

[[noreturn]] static void fail(const std::string &why)
{
    std::cerr << "baseline: " << why << '\n';
    exit(EXIT_FAILURE);
}

/* Through the library's cache of expressions, as HTCondor's daemons read them. */
static Ads read_ads(const char *path)
{
    std::ifstream file(path);
    if (!file)
        fail(std::string("cannot read ") + path);
    Ads ads;
    ClassAd *ad = nullptr;
    for (std::string line; std::getline(file, line);) {
        if (line.empty()) {
            ad = nullptr;
            continue;
        }
        if (!ad)
            ad = ads.emplace_back(std::make_unique<ClassAd>()).get();
        if (!ad->Insert(line))
            fail("cannot parse " + line);
    }
    return ads;
}

/* stringListMember(item, list, delimiter), which HTCondor's daemons add to the library too. */
static bool string_list_member(const char *, const classad::ArgumentList &arguments,
                               classad::EvalState &state, classad::Value &result)
{
    std::string item, list, delimiter;
    classad::Value value;
    size_t next = 0;
    for (std::string *text : {&item, &list, &delimiter}) {
        if (next == arguments.size() || !arguments[next++]->Evaluate(state, value) ||
            !value.IsStringValue(*text)) {
            result.SetErrorValue();
            return true;
        }
    }
    list = delimiter + list + delimiter;
    result.SetBooleanValue(list.find(delimiter + item + delimiter) != std::string::npos);
    return true;
}

static double number_of(const ClassAd &ad, const ExprTree *expr)
{
    classad::Value value;
    double number = 0;
    return expr && ad.EvaluateExpr(expr, value) && value.IsNumber(number) ? number : 0;
}

static void read(const char *path)
{
    double began_s = processor_seconds();
    Ads ads = read_ads(path);
    double seconds = processor_seconds() - began_s, attributes = 0;
    for (const auto &ad : ads)
        attributes += ad->size();
    report(ads.size(), seconds, attributes);
}

static void evaluate(const Ads &machines, const Ads &jobs)
{
    MatchClassAd pair;
    size_t count = 0;
    double began_s = processor_seconds(), sum = 0;
    for (size_t i = 0; i < PAIR_COUNT; i++) {
        ClassAd &job = *jobs[job_of_pair(i, jobs.size())];
        ClassAd &machine = *machines[i % machines.size()];
        const ExprTree *wants = job.Lookup("Requirements"), *rank = job.Lookup("Rank");
        const ExprTree *accepts = machine.Lookup("Requirements");
        pair.ReplaceLeftAd(&job);
        pair.ReplaceRightAd(&machine);
        for (int round = 0; round < ROUNDS_PER_PAIR; round++, count += 3)
            sum += number_of(job, wants) + 2 * number_of(machine, accepts) + number_of(job, rank);
        pair.RemoveLeftAd();
        pair.RemoveRightAd();
    }
    report(count, processor_seconds() - began_s, sum);
}

/* The machines, with their Requirements simplified beforehand as HTCondor's negotiator has them. */
class Farm
{
  public:
    Farm(const Ads &ads, const std::string &pre_job_rank, const std::string &post_job_rank)
        : pre(classad::ClassAdParser().ParseExpression(pre_job_rank)),
          post(classad::ClassAdParser().ParseExpression(post_job_rank))
    {
        for (const auto &ad : ads) {
            MatchClassAd::OptimizeRightAdForMatchmaking(ad.get(), nullptr);
            named[name_of(*ad)] = open.emplace_back(ad.get());
        }
    }

    /* The inner loop. Fails unless `chosen` is as good as any, or is no slot and nothing matches.
     */
    void check_choice(ClassAd &job, const std::string &chosen)
    {
        const ClassAd *slot = named.contains(chosen) ? named[chosen] : nullptr;
        const ClassAd *leader = nullptr;
        std::optional<Ranks> best, of_chosen;
        MatchClassAd::OptimizeLeftAdForMatchmaking(&job, nullptr);
        const ExprTree *rank = job.Lookup("Rank");
        pair.ReplaceLeftAd(&job);
        for (ClassAd *machine : open) {
            pair.ReplaceRightAd(machine);
            if (pair.symmetricMatch()) {
                Ranks ranks = {number_of(*machine, pre.get()), number_of(job, rank),
                               number_of(*machine, post.get())};
                if (ranks > best)
                    std::tie(best, leader) = std::tie(ranks, machine);
                of_chosen = machine == slot ? ranks : of_chosen;
            }
            pair.RemoveRightAd();
        }
        pair.RemoveLeftAd();
        if (best != of_chosen || best.has_value() != (slot != nullptr))
            fail("job " + std::to_string(integer_of(job, "ClusterId")) + " should go to " +
                 (leader ? name_of(*leader) : "nothing") + ", not to " + chosen);
    }

    void start(const ClassAd &job, const std::string &chosen, long long cpus, long long memory)
    {
        ClassAd &slot = *named.at(chosen);
        bool partitionable = false;
        slot.EvaluateAttrBool("PartitionableSlot", partitionable);
        if (!partitionable || cpus == integer_of(slot, "Cpus")) {
            std::erase(open, &slot);
            return;
        }
        MatchClassAd::UnoptimizeAdForMatchmaking(&slot);
        take(slot, "Cpus", cpus);
        take(slot, "Memory", memory);
        take(slot, "Disk", integer_of(job, "RequestDisk"));
        take(slot, "GPUs", integer_of(job, "RequestGPUs"));
        MatchClassAd::OptimizeRightAdForMatchmaking(&slot, nullptr);
    }

  private:
    static std::string name_of(const ClassAd &slot)
    {
        std::string name;
        slot.EvaluateAttrString("Name", name);
        return name;
    }

    static long long integer_of(const ClassAd &ad, const std::string &attribute)
    {
        long long integer = 0;
        ad.EvaluateAttrNumber(attribute, integer);
        return integer;
    }

    static void take(ClassAd &slot, const std::string &resource, long long amount)
    {
        if (amount > 0)
            slot.InsertAttr(resource, integer_of(slot, resource) - amount);
    }

    std::unique_ptr<ExprTree> pre, post;
    std::vector<ClassAd *> open;
    std::map<std::string, ClassAd *> named;
    MatchClassAd pair;
};

/* A plan has the pre-job and post-job ranks on a line each, and then what croft decided, in order:
 *
 *     JOB'S-INDEX SLOT CPUS MEMORY IS-IN-THE-SAMPLE
 *
 * A job that got no slot has no cores. Only the search for the jobs of the sample is timed, and
 * each finds the farm as it was at that point of croft's cycle. */
static void match(const Ads &machines, const Ads &jobs, const char *path)
{
    std::ifstream plan(path);
    std::string pre_job_rank, post_job_rank, slot;
    std::getline(std::getline(plan, pre_job_rank), post_job_rank);
    Farm farm(machines, pre_job_rank, post_job_rank);
    size_t count = 0, job = 0;
    long long cpus = 0, memory = 0;
    double seconds = 0;
    for (bool in_sample = false; plan >> job >> slot >> cpus >> memory >> in_sample;) {
        if (in_sample) {
            double began_s = processor_seconds();
            farm.check_choice(*jobs.at(job), slot);
            seconds += processor_seconds() - began_s;
            count++;
        }
        if (cpus > 0)
            farm.start(*jobs.at(job), slot, cpus, memory);
    }
    report(count, seconds, 0);
}

int main(int argc, char **argv)
{
    classad::SetOldClassAdSemantics(true);
    classad::ClassAdSetExpressionCaching(true);
    std::string function = "stringListMember";
    classad::FunctionCall::RegisterFunction(function, string_list_member);
    std::string verb = argc > 1 ? argv[1] : "";
    now_s = argc > 4 ? atoll(argv[4]) : 0;
    if (verb == "read" && argc == 3)
        read(argv[2]);
    else if (verb == "evaluate" && argc == 5)
        evaluate(read_ads(argv[2]), read_ads(argv[3]));
    else if (verb == "match" && argc == 6)
        match(read_ads(argv[2]), read_ads(argv[3]), argv[5]);
    else
        fail("the top of baseline.cc says how to run it");
}
