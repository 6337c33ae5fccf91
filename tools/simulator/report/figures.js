// figures.js: the tables of groups, queues and shapes.
/* global html, card, table, keyed, formatCount, formatPercent, formatDuration,
   starvedBadge */
/* exported figuresCard */

const COHORT_COLUMNS = [
    ['Arrived', cohort => cohort.arrived, formatCount],
    ['Started', cohort => cohort.started, formatCount],
    ['Finished', cohort => cohort.completed, formatCount],
    ['Left waiting', cohort => cohort.waiting_at_end, formatCount],
    ['Misfits', cohort => cohort.misfits, formatCount],
    ['Median wait', cohort => cohort.waits.median_s, formatDuration],
    ['95th percentile', cohort => cohort.waits.p95_s, formatDuration],
    ['Longest wait', cohort => cohort.waits.longest_s, formatDuration],
].map(([title, value, show]) => ({title, value, show}));

function shareColumn(title, field) {
    return {title, value: cohort => cohort[field], show: formatPercent};
}

function cohortTable(noun, title, cohorts, columns, total) {
    const names = {
        title,
        value: cohort => cohort.name,
        show: (_, cohort) => html('span.label', {}, keyed(cohort), starvedBadge(cohort)),
    };
    return cohorts.length > 0 && html('div', {class: noun},
        table([names, ...columns], cohorts, total));
}

function figuresCard(run) {
    const share = shareColumn('Share', 'share');
    const all = {...run.all, name: 'All jobs', starved: false, quota_share: null};
    const parents = run.groups.filter(group =>
        group.parent && run.groups.some(other => other.parent === group.name));
    const leaves = run.groups.filter(group =>
        group.arrived > 0 || group.parent && !parents.includes(group));
    return card('figures', 'The figures',
        'A share is of the farm’s slot weight over the whole run. A misfit is a job that fits no ' +
        'machine. To starve is to hold under a tenth of one’s due for an hour on end, while ' +
        'one’s jobs wait five minutes or more. Click a heading to sort.',
        cohortTable('group', 'Group', leaves,
            [share, shareColumn('Quota', 'quota_share'), ...COHORT_COLUMNS], all),
        cohortTable('subtree', 'Group with its subgroups', parents,
            [shareColumn('Share', 'subtree_share'), shareColumn('Quota', 'subtree_quota_share')]),
        cohortTable('queue', 'Queue', run.queues, [share, ...COHORT_COLUMNS]),
        cohortTable('shape', 'Shape', run.shapes, [share, ...COHORT_COLUMNS]));
}
