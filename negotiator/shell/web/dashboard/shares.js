// shares.js: who has the pool: the tree of groups against their quotas, and the submitters.
/* global html, card, table, folded, legend, onHover, percentOf, greatest, formatAmount,
   MOST_ROWS, named, nothing */
/* exported groupsCard, submittersCard */

const MOST_GROUPS = 24;

const GROUP_KEYS = {
    within: {name: 'in use', colour: 'var(--series-1)'},
    beyond: {name: 'surplus in use', colour: 'var(--series-2)'},
    waiting: {name: 'waiting', colour: 'var(--idle-no_demand)'},
    quota: {name: 'quota', colour: 'var(--ink)', mark: 'stroke'},
};

// A parent comes before its children, and their names begin with its own.
function placeInTree(groups) {
    const depths = new Map();
    return groups.map(group => {
        const {name, parent} = group;
        const depth = parent === null ? 0 : (depths.get(parent) || 0) + 1;
        depths.set(name, depth);
        const own = name.startsWith(parent) ? name.slice(parent.length + 1) : name;
        return {...group, depth, label: parent === null ? 'The pool' : own};
    });
}

function describeGroup(group) {
    const row = (key, amount) => ({...key, value: formatAmount(amount)});
    return {
        title: group.depth ? group.name : group.label,
        rows: [
            row(GROUP_KEYS.within, group.in_use),
            row(GROUP_KEYS.waiting, group.waiting),
            row(GROUP_KEYS.quota, group.quota),
            row({name: 'allocation'}, group.allocation),
            ...group.depth ? [{name: 'surplus', value: group.accepts_surplus ? 'yes' : 'no'}] : [],
        ],
    };
}

// Demand may be any multiple of the pool, so its bar is cut off at the end.
function groupRow(group, end) {
    const {in_use, waiting, quota} = group;
    const at = amount => percentOf(Math.min(amount / end, 1));
    const bar = (kind, amount) => html('span',
        {class: kind, style: {width: at(amount), background: GROUP_KEYS[kind].colour}});
    return onHover(html('div.group', {},
        html('div.label', {style: {'--depth': Math.min(group.depth, 6)}}, named(group.label)),
        html('div.gauge', {},
            bar('waiting', in_use + waiting), bar('beyond', in_use > quota ? in_use : 0),
            bar('within', Math.min(in_use, quota)),
            quota > 0 && html('span.quota', {style: {left: at(quota)}})),
        html('span.figures', {}, html('b', {}, formatAmount(in_use)),
            ` of ${formatAmount(quota)}`)),
    () => describeGroup(group));
}

function groupsCard({groups}) {
    const end = Math.max(greatest(groups.flatMap(({quota, in_use}) => [quota, in_use])), 1);
    const tree = some => html('div.tree', {}, some.map(group => groupRow(group, end)));
    return card('groups', 'Groups against their quotas', 'In slot weight, with their subgroups.',
        html('div.stack.close', {}, folded(placeInTree(groups), MOST_GROUPS, 'group', tree),
            legend(Object.values(GROUP_KEYS))));
}

function submittersCard({submitters}) {
    const draw = some => table([
        {title: 'Submitter', value: each => each.name, show: named},
        {title: 'Running jobs', value: each => each.running_jobs, show: formatAmount},
        {title: 'In use', value: each => each.in_use, show: formatAmount},
        {title: 'Priority', value: each => each.priority, show: formatAmount},
    ], some);
    const byUse = [...submitters].sort((a, b) => b.in_use - a.in_use);
    return card('submitters', 'Submitters', 'Within a group, the least priority is served first.',
        byUse.length ? folded(byUse, MOST_ROWS, 'submitter', draw) : nothing('Nobody has a job.'));
}
