// cores.js: where the cores went: to which groups, on which machines, and why some were idle.
/* global html, card, folded, timePlot, legend, keyed, table, machineMap, sum, plural, formatCount,
   formatAmount, formatPercent, OTHER_COLOUR, activeGroups, farmParts, idleCauses, notableFirst,
   starvedBadge */
/* exported groupStack, groupsCard, idlenessCard, machinesCard */

const MOST_GROUP_PLOTS = 12;

function limitAt(name, amount) {
    return {name, amount, colour: 'var(--ink)', mark: 'dashed'};
}

function plotRun(run, plot) {
    return timePlot({step: run.step_s, duration: run.duration_s, ...plot});
}

function groupLayer({name, colour, cores}) {
    return {name, colour, values: cores};
}

// Groups too small for a colour of their own share a layer.
function groupLayers(run) {
    const groups = activeGroups(run);
    const others = groups.filter(group => group.colour === OTHER_COLOUR);
    if (others.length < 2)
        return groups.map(groupLayer);
    return [...groups.filter(group => group.colour !== OTHER_COLOUR).map(groupLayer), {
        name: `${formatCount(others.length)} other groups`,
        colour: OTHER_COLOUR,
        values: others[0].cores.map((_, at) => sum(others.map(group => group.cores[at]))),
    }];
}

function groupStack(run, small) {
    const layers = groupLayers(run);
    const limit = limitAt('The farm', run.cores);
    return {
        plot: plotRun(run, {label: 'Busy cores by group over time', layers, limit, small}),
        keys: [...layers, limit],
    };
}

function groupFigure(run, group) {
    const hasQuota = group.quota_cores > 0;
    const quota = hasQuota ? `quota ${formatPercent(group.quota_share)}` : 'no quota';
    return html('figure', {},
        html('figcaption', {},
            html('h4.label', {}, keyed(group), starvedBadge(group)),
            html('p.note', {}, `Share ${formatPercent(group.share)}, ${quota}`)),
        plotRun(run, {
            label: `Busy cores of ${group.name} over time`,
            layers: [groupLayer(group)],
            limit: hasQuota && limitAt('Quota', group.quota_cores),
            small: true,
        }));
}

function groupsCard(run) {
    const {plot, keys} = groupStack(run, false);
    const groups = notableFirst(activeGroups(run), MOST_GROUP_PLOTS);
    const gallery = some => html('div.gallery', {}, some.map(group => groupFigure(run, group)));
    const worthApart = groups.length > 1 || groups.some(group => group.parent);
    return card('groups', 'Cores by group', 'Busy cores, against the time since the start.',
        html('figure.stack.close', {}, plot, legend(keys)),
        worthApart && [
            html('header', {}, html('h3', {}, 'Each group against its quota'),
                html('p.note', {}, 'The dashed line is the quota. Each plot has its own scale.')),
            folded(groups, MOST_GROUP_PLOTS, 'group', gallery)]);
}

function idlenessCard(run) {
    const causes = idleCauses(run);
    const columns = [
        {title: 'Use or cause', value: part => part.name, show: (_, part) => keyed(part)},
        {title: 'Meaning', value: part => part.meaning || '', kind: 'prose'},
        {title: 'Mean cores', value: part => part.core_s / run.duration_s, show: formatAmount},
        {title: 'Core-seconds', value: part => part.core_s, show: formatCount, kind: 'minor'},
        {title: 'Of the farm', value: part => part.share, show: formatPercent},
    ];
    const parts = farmParts(run);
    const farm = {
        name: 'The farm',
        core_s: sum(parts.map(part => part.core_s)),
        share: sum(parts.map(part => part.share)),
    };
    const layers = causes.filter(cause => cause.core_s > 0);
    return card('idleness', 'Idle cores by cause',
        'Every idle core-second has one cause. With the busy time they add up to the farm.',
        layers.length ? plotRun(run, {label: 'Idle cores by cause over time', layers}) :
            html('p.nothing', {}, 'No core was ever idle.'),
        table(columns, parts, farm));
}

function machinesCard({machines}) {
    return card('machines', 'Machines',
        `${plural(machines.length, 'machine')}, by the share of their cores’ time that was busy.`,
        machineMap(machines.map(machine => ({...machine, busy: machine.busy_share}))));
}
