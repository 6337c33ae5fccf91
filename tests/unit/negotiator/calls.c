/* Who is put through to whom, for a job's files and for its tail. */
#include "tests/unit/negotiator/stage.h"

enum {
    PORTER = PEER_LIMIT, /* these have connections of their own */
    STRANGER,
    ANSWERER,
    CONFIRMER,
};

#define TRAVELS "ShouldTransferFiles = \"YES\"; Iwd = \"/home\"; "

static struct stage *stage_with_job(const char *attributes)
{
    struct stage *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 1; Place = \"../etc\"", NULL, 0);
    stage_submit(stage, USER1, attributes, 1);
    expect_news("claim 1.0#1");
    negotiator_connected(stage->negotiator, PORTER, "n0", ROLE_MACHINE);
    negotiator_connected(stage->negotiator, STRANGER, "n1", ROLE_MACHINE);
    negotiator_connected(stage->negotiator, ANSWERER, "user1", ROLE_USER);
    negotiator_connected(stage->negotiator, CONFIRMER, "user1", ROLE_USER);
    return stage;
}

static void bring_agent(struct stage *stage, peer_id agent, const char *host)
{
    stage_send(stage, agent, (struct message){MESSAGE_WANT_EVENTS, .agent_host = g_strdup(host)});
}

static void say(struct stage *stage, peer_id from, enum call_step step, enum call_topic topic,
                int32_t attempt)
{
    g_array_set_size(stage->heard, 0);
    struct call_message call = {step, topic, CLAIM(1, 0, attempt), .ticket = PORTER};
    stage_send(stage, from, (struct message){MESSAGE_CALL, .call = call});
}

static void expect_step(struct stage *stage, peer_id to, enum call_step step)
{
    struct letter letter = stage_take(stage, MESSAGE_CALL);
    g_assert_cmpuint(letter.to, ==, to);
    g_assert_cmpint(letter.message.call.step, ==, step);
    message_clear(&letter.message);
}

static void expect_failure(struct stage *stage, const char *words)
{
    AUTO_MESSAGE failure = stage_take(stage, MESSAGE_FAILURE).message;
    g_assert_nonnull(strstr(failure.failure, words));
    g_assert_cmpuint(stage->heard->len, ==, 0);
}

static void test_files_come_from_the_owners_agent_on_the_submit_host(void)
{
    OWNED(stage) *stage = stage_with_job(TRAVELS "SubmitHost = \"desk\"");
    bring_agent(stage, USER2, "desk");
    bring_agent(stage, USER1, "lab");
    say(stage, PORTER, CALL_ASK, CALL_INPUT, 1);
    expect_step(stage, PORTER, CALL_AWAY);

    bring_agent(stage, AGENT1, "desk");
    say(stage, PORTER, CALL_ASK, CALL_INPUT, 1);
    expect_step(stage, AGENT1, CALL_RING);
    expect_step(stage, PORTER, CALL_RINGING);
    say(stage, ANSWERER, CALL_ANSWER, CALL_OUTPUT, 1);
    expect_step(stage, ANSWERER, CALL_REFUSED);
    say(stage, ANSWERER, CALL_ANSWER, CALL_INPUT, 1);
    expect_step(stage, PORTER, CALL_GO);
    expect_step(stage, ANSWERER, CALL_GO);
}

static void test_nobody_else_takes_part_in_a_call(void)
{
    OWNED(stage) *stage = stage_with_job(TRAVELS);
    bring_agent(stage, AGENT1, NULL);
    say(stage, STRANGER, CALL_ASK, CALL_INPUT, 1);
    expect_failure(stage, "only the machine that runs job 1.0");
    say(stage, USER2, CALL_ASK, CALL_OUTPUT, 1);
    expect_failure(stage, "only the machine that runs job 1.0");
    say(stage, USER2, CALL_ASK, CALL_TAIL, 1);
    expect_failure(stage, "belongs to user1");

    say(stage, PORTER, CALL_ASK, CALL_OUTPUT, 1);
    say(stage, USER2, CALL_ANSWER, CALL_OUTPUT, 1);
    expect_failure(stage, "belongs to user1");
    say(stage, STRANGER, CALL_ANSWER, CALL_OUTPUT, 1);
    expect_failure(stage, "belongs to user1");
}

static void test_an_older_attempt_is_neither_put_through_nor_confirmed(void)
{
    OWNED(stage) *stage = stage_with_job(TRAVELS);
    bring_agent(stage, AGENT1, NULL);
    stage_start(stage, N0, CLAIM(1, 0, 1));
    say(stage, CONFIRMER, CALL_CONFIRM, CALL_OUTPUT, 1);
    expect_step(stage, CONFIRMER, CALL_GO);
    stage_end(stage, N0, CLAIM(1, 0, 1), CLAIM_EVICTED);
    expect_jobs("NumJobMatches", "2");
    say(stage, CONFIRMER, CALL_CONFIRM, CALL_OUTPUT, 1);
    expect_step(stage, CONFIRMER, CALL_REFUSED);
    say(stage, PORTER, CALL_ASK, CALL_OUTPUT, 1);
    expect_step(stage, PORTER, CALL_REFUSED);
}

static void test_a_caller_hears_that_the_agent_has_left(void)
{
    OWNED(stage) *stage = stage_with_job(TRAVELS);
    bring_agent(stage, AGENT1, NULL);
    say(stage, PORTER, CALL_ASK, CALL_INPUT, 1);
    g_array_set_size(stage->heard, 0);
    stage_leave(stage, AGENT1);
    expect_step(stage, PORTER, CALL_BUSY);
}

static void test_a_machine_gets_no_file_that_the_job_does_not_send(void)
{
    static const char *const cases[][2] = {
        {"ShouldTransferFiles = \"NO\"", "transfers no files"},
        {TRAVELS "TransferInput = \"$$(Place)/x\"", "cannot be part of the name"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        OWNED(stage) *stage = stage_with_job(cases[i][0]);
        bring_agent(stage, AGENT1, NULL);
        say(stage, PORTER, CALL_ASK, CALL_INPUT, 1);
        expect_failure(stage, cases[i][1]);
    }
}

void add_call_stories(void)
{
#define STORY(name) g_test_add_func("/negotiator/calls/" #name, test_##name)
    STORY(files_come_from_the_owners_agent_on_the_submit_host);
    STORY(nobody_else_takes_part_in_a_call);
    STORY(an_older_attempt_is_neither_put_through_nor_confirmed);
    STORY(a_caller_hears_that_the_agent_has_left);
    STORY(a_machine_gets_no_file_that_the_job_does_not_send);
}
