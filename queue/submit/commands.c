#include "queue/submit/commands.h"

#include <stddef.h>

#include "common/alternatives.h"
#include "common/locality.h"
#include "common/nodes.h"

#define STOPPING "a way of stopping other than by kill_sig"
#define URLS "transfer to or from a URL"
#define TRANSFER_LIMITS "a limit on the size of what is transferred"
#define VACATING "vacating by the job's own policy"
#define LINGERING "staying in the queue when finished"
#define DOCKER "Docker (so the job will wait; try container_image = docker://...)"
#define MAIL "notification by mail"
#define DEFERRAL "a deferred start"
#define CHECKPOINTS "checkpointing"
#define THROTTLE "a limit on how many of the jobs are in the queue at once"
#define STREAMING "streaming of files that are transferred (try croft tail)"
#define MACHINE_ATTRS "copying a machine's attributes into the job"
#define LOG_EXTRAS "an addition to the event log"
#define RLIMITS "a limit on the stack or on core dumps"

const struct submit_command submit_commands[] = {
    /* What runs */
    {"universe", "JobUniverse", .rule = rule_universe, .always = true, .gives = FACT_NEEDS},
    {"docker_image", "DockerImage", .rule = rule_unquoted, .pending = DOCKER},
    {"container_image", "ContainerImage", .rule = rule_unquoted},
    {"docker_network_type", "DockerNetworkType", .rule = rule_string, .pending = DOCKER},
    {"container_target_dir", "ContainerTargetDir", .rule = rule_string},
    {"machine_count", NODE_COUNT_ATTRIBUTE, .rule = rule_node_count, .aliases = {"node_count"},
     .needs = FACT_NEEDS},
    {"node_launch", NODE_LAUNCH_ATTRIBUTE, .rule = rule_launch},
    {"before", "Pre", .rule = rule_action, .aliases = {"before"}},
    {"after", "Post", .rule = rule_action, .aliases = {"after"}},
    {"initialdir", "Iwd", .rule = rule_initial_dir, .aliases = {"initial_dir", "Iwd"},
     .gives = FACT_IWD},
    {"executable", "Cmd", .rule = rule_executable, .always = true},
    {"shell", NULL, .rule = NULL},
    {"arguments", "Args", .rule = rule_arguments, .always = true},
    {"environment", "Environment", .rule = rule_environment, .aliases = {"env"}, .always = true},
    {"getenv", NULL, .rule = NULL, .aliases = {"get_env"}},
    {"input", "In", .rule = rule_input, .aliases = {"stdin"}, .needs = FACT_IWD},
    {"output", "Out", .rule = rule_output, .aliases = {"stdout"}, .needs = FACT_IWD},
    {"error", "Err", .rule = rule_output, .aliases = {"stderr"}, .needs = FACT_IWD},
    {"log", "UserLog", .rule = rule_log, .needs = FACT_IWD},
    {"kill_sig", "KillSig", .rule = rule_signal},
    {"remove_kill_sig", "RemoveKillSig", .rule = rule_signal, .pending = STOPPING},
    {"hold_kill_sig", "HoldKillSig", .rule = rule_signal, .pending = STOPPING},
    {"kill_sig_timeout", "KillSigTimeout", .rule = rule_integer, .pending = STOPPING},
    {"job_max_vacate_time", "JobMaxVacateTime", .rule = rule_expression},
    {"max_job_retirement_time", "MaxJobRetirementTime", .rule = NULL},
    {"want_graceful_removal", "WantGracefulRemoval", .rule = rule_graceful_removal},
    {"job_lease_duration", "JobLeaseDuration", .rule = rule_expression},
    {"coresize", "CoreSize", .rule = rule_integer, .aliases = {"core_size"}, .pending = RLIMITS},
    {"stack_size", "StackSize", .rule = rule_integer, .pending = RLIMITS},
    {"run_as_owner", "RunAsOwner", .rule = rule_boolean},
    {"x509userproxy", "x509userproxy", .rule = rule_string, .pending = "passing on a grid proxy"},

    /* File transfer */
    {"should_transfer_files", "ShouldTransferFiles", .rule = rule_transfer, .always = true,
     .gives = FACT_NEEDS},
    {"when_to_transfer_output", "WhenToTransferOutput", .rule = NULL},
    {"transfer_executable", "TransferExecutable", .rule = rule_boolean},
    {"transfer_input_files", "TransferInput", .rule = rule_input_files,
     .aliases = {"TransferInputFiles"}, .gives = FACT_NEEDS},
    {"transfer_output_files", "TransferOutput", .rule = rule_output_files,
     .aliases = {"TransferOutputFiles"}},
    {"transfer_output_remaps", "TransferOutputRemaps", .rule = rule_remaps},
    {"output_destination", "OutputDestination", .rule = rule_string, .pending = URLS},
    {"preserve_relative_paths", "PreserveRelativePaths", .rule = rule_boolean},
    {"max_transfer_input_mb", "MaxTransferInputMB", .rule = rule_expression,
     .pending = TRANSFER_LIMITS},
    {"max_transfer_output_mb", "MaxTransferOutputMB", .rule = rule_expression,
     .pending = TRANSFER_LIMITS},
    {"stream_input", "StreamIn", .rule = rule_boolean, .pending = STREAMING},
    {"stream_output", "StreamOut", .rule = rule_boolean, .pending = STREAMING},
    {"stream_error", "StreamErr", .rule = rule_boolean, .pending = STREAMING},
    {"image_size", "ImageSize", .rule = rule_input_size, .always = true, .needs = FACT_IWD},
    {"checkpoint_exit_code", "SuccessCheckpointExitCode", .rule = rule_integer,
     .pending = CHECKPOINTS},
    {"transfer_checkpoint_files", "TransferCheckpoint", .rule = rule_string,
     .pending = CHECKPOINTS},

    /* In the queue */
    {"batch_name", "JobBatchName", .rule = rule_unquoted},
    {"batch_id", "JobBatchId", .rule = rule_unquoted, .pending = "a batch by id (try batch_name)"},
    {"description", "JobDescription", .rule = rule_string},
    {"priority", "JobPrio", .rule = rule_integer, .aliases = {"prio"}},
    {"accounting_group", "AcctGroup", .rule = rule_accounting, .always = true},
    {"accounting_group_user", "AcctGroupUser", .rule = NULL},
    {"nice_user", "NiceUser", .rule = NULL},
    {"concurrency_limits", "ConcurrencyLimits", .rule = rule_limits, .always = true},
    {"concurrency_limits_expr", NULL, .rule = NULL},
    {"hold", NULL, .rule = rule_hold},
    {"job_machine_attrs", "JobMachineAttrs", .rule = rule_string, .pending = MACHINE_ATTRS},
    {"job_machine_attrs_history_length", "JobMachineAttrsHistoryLength", .rule = rule_integer,
     .pending = MACHINE_ATTRS},
    {"job_ad_information_attrs", "JobAdInformationAttrs", .rule = rule_string,
     .pending = LOG_EXTRAS},
    {"submit_event_notes", "SubmitEventNotes", .rule = rule_string, .pending = LOG_EXTRAS},
    {"max_idle", "JobMaterializeMaxIdle", .rule = rule_integer, .aliases = {"materialize_max_idle"},
     .pending = THROTTLE},
    {"max_materialize", "JobMaterializeLimit", .rule = rule_integer, .pending = THROTTLE},
    {"notification", "JobNotification", .rule = rule_notification, .pending = MAIL,
     .idle_value = "never|0"},
    {"notify_user", "NotifyUser", .rule = rule_string, .pending = MAIL},
    {"email_attributes", "EmailAttributes", .rule = rule_list, .pending = MAIL},
    {"deferral_time", "DeferralTime", .rule = rule_expression, .pending = DEFERRAL},
    {"deferral_window", "DeferralWindow", .rule = rule_expression, .pending = DEFERRAL},
    {"deferral_prep_time", "DeferralPrepTime", .rule = rule_expression, .pending = DEFERRAL},
    {"cron_minute", "CronMinute", .rule = rule_string, .pending = DEFERRAL},
    {"cron_hour", "CronHour", .rule = rule_string, .pending = DEFERRAL},
    {"cron_day_of_month", "CronDayOfMonth", .rule = rule_string, .pending = DEFERRAL},
    {"cron_month", "CronMonth", .rule = rule_string, .pending = DEFERRAL},
    {"cron_day_of_week", "CronDayOfWeek", .rule = rule_string, .pending = DEFERRAL},

    /* Job policy */
    {"periodic_hold", "PeriodicHold", .rule = rule_expression},
    {"periodic_hold_reason", "PeriodicHoldReason", .rule = rule_expression},
    {"periodic_hold_subcode", "PeriodicHoldSubCode", .rule = rule_expression},
    {"periodic_release", "PeriodicRelease", .rule = rule_expression},
    {"periodic_remove", "PeriodicRemove", .rule = rule_expression},
    {"periodic_vacate", "PeriodicVacate", .rule = rule_expression, .pending = VACATING},
    {"on_exit_hold", "OnExitHold", .rule = rule_expression},
    {"on_exit_hold_reason", "OnExitHoldReason", .rule = rule_expression},
    {"on_exit_hold_subcode", "OnExitHoldSubCode", .rule = rule_expression},
    {"leave_in_queue", "LeaveJobInQueue", .rule = rule_expression, .pending = LINGERING},
    {"allowed_job_duration", "AllowedJobDuration", .rule = rule_expression},
    {"allowed_execute_duration", "AllowedExecuteDuration", .rule = rule_expression},
    {"on_exit_remove", "OnExitRemove", .rule = rule_retries, .always = true},
    {"max_retries", "JobMaxRetries", .rule = NULL},
    {"retry_until", NULL, .rule = NULL},
    {"success_exit_code", "JobSuccessExitCode", .rule = NULL},

    /* Matching */
    {"request_cpus", "RequestCpus", .rule = rule_request, .gives = FACT_NEEDS},
    {"threads_per_rank", THREADS_ATTRIBUTE, .rule = NULL},
    {"ranks_per_node", RANKS_ATTRIBUTE, .rule = rule_ranks, .always = true, .gives = FACT_NEEDS},
    {"request_memory", "RequestMemory", .rule = rule_mib, .gives = FACT_NEEDS},
    {"request_disk", "RequestDisk", .rule = rule_kib, .gives = FACT_NEEDS},
    {"request_gpus", "RequestGPUs", .rule = rule_gpus, .gives = FACT_NEEDS},
    {"require_gpus", "RequireGPUs", .rule = NULL},
    {"gpus_minimum_capability", "GPUsMinCapability", .rule = NULL},
    {"gpus_maximum_capability", "GPUsMaxCapability", .rule = NULL},
    {"gpus_minimum_memory", "GPUsMinMemory", .rule = NULL},
    {"gpus_minimum_runtime", "GPUsMinRuntime", .rule = NULL},
    {"alternatives", ALTERNATIVES_ATTRIBUTE, .rule = rule_alternatives, .gives = FACT_NEEDS,
     .needs = FACT_NEEDS},
    {"rank", "Rank", .rule = rule_rank, .aliases = {"preferences"}, .always = true},
    {"rank_patience", "RankPatience", .rule = rule_seconds},
    {"data_files", DATA_FILES_ATTRIBUTE, .rule = rule_data_files, .always = true},
    {"wait_for_machine", "WaitForMachine", .rule = rule_seconds},
    {"wait_for_rack", "WaitForRack", .rule = rule_seconds},
    {"wait_for_rack_group", "WaitForRackGroup", .rule = rule_seconds},
    {"requirements", "Requirements", .rule = rule_requirements, .always = true,
     .needs = FACT_NEEDS},
    {0},
};
