// comparison.js: the variants side by side.
/* global html, panel, folded, table, keyed, legend, shareBar, rangeBars, waitScale, greatest,
   formatCount, formatPercent, formatDuration, formatList, plural, activeGroups, farmParts,
   starvedOf, groupStack, waitRange, localityBars */
/* exported comparison */

function starvedCount(run) {
    return starvedOf(run).flatMap(({cohorts}) => cohorts).length;
}

function quoted(label) {
    return `“${label}”`;
}

// Names a variant only where it does better than another by as much as the page shows.
function contrast(runs, {value, show, better, words, alike}) {
    const known = runs.filter(run => Number.isFinite(value(run)))
        .sort((a, b) => better * (value(b) - value(a)));
    if (known.length < 2)
        return null;
    const [best, worst] = [known[0], known[known.length - 1]];
    const figure = run => show(value(run));
    if (figure(best) === figure(worst))
        return `${alike}: ${figure(best)}.`;
    const equals = known.filter(run => figure(run) === figure(best)).map(run => run.label);
    return [html('bdi', {}, html('b', {}, formatList(equals.map(quoted), 3))),
        ` ${words}: ${figure(best)}, against ${figure(worst)} for `,
        html('bdi', {}, quoted(worst.label)), '.'];
}

function comparisonFindings(runs) {
    const starving = runs.filter(starvedCount).map(run => quoted(run.label));
    return [
        contrast(runs, {value: run => run.utilisation, show: formatPercent, better: 1,
            words: 'kept the farm busiest', alike: 'All kept the farm equally busy'}),
        contrast(runs, {value: run => run.all.waits.p95_s, show: formatDuration, better: -1,
            words: 'had the shortest 95th-percentile wait',
            alike: 'All had the same 95th-percentile wait'}),
        starving.length ? ['Jobs ', html('b.alarming', {}, 'starved'), ' under ',
            starving.length < runs.length ? formatList(starving, 4) : 'every variant', '.'] :
            !runs.every(run => run.tooShortToStarve) && 'Nothing starved under any.',
    ].filter(Boolean);
}

function outcomeTable(runs) {
    const starved = (count, run) => count ? html('span.alarming', {},
        formatList(starvedOf(run).filter(({cohorts}) => cohorts.length)
            .map(({noun, cohorts}) => plural(cohorts.length, noun)))) : 'none';
    return table([
        {title: 'Variant', value: run => run.label, show: name => keyed({name})},
        {title: 'Busy', value: run => run.utilisation, show: formatPercent},
        {title: 'Jobs finished', value: run => run.all.completed, show: formatCount},
        {title: 'Median wait', value: run => run.all.waits.median_s, show: formatDuration},
        {title: '95th percentile', value: run => run.all.waits.p95_s, show: formatDuration},
        {title: 'Longest wait', value: run => run.all.waits.longest_s, show: formatDuration},
        {title: 'Starved', value: starvedCount, show: starved},
    ], runs);
}

function uniqueByName(things) {
    return [...new Map(things.map(thing => [thing.name, thing])).values()];
}

function overviews(runs) {
    const stacks = runs.map(run => groupStack(run, true));
    const figures = runs.map((run, index) => html('figure.stack.close', {},
        html('h4', {}, keyed({name: run.label})), stacks[index].plot));
    return panel('overviews', 'Busy cores by group', html('div.gallery', {}, figures),
        legend(uniqueByName(stacks.flatMap(stack => stack.keys))));
}

function timeBars(runs) {
    const bars = runs.map(run => html('div.range', {},
        keyed({name: run.label}), shareBar(run.label, farmParts(run))));
    return panel('time', 'Where the farm’s time went', bars,
        legend(uniqueByName(runs.flatMap(farmParts).filter(part => part.share > 0))));
}

// Variants with different configurations may not have the same groups.
function groupsAcross(runs) {
    return uniqueByName(runs.flatMap(activeGroups)).map(({name, colour}) => ({
        name,
        colour,
        inRuns: runs.map(run => run.groups.find(group => group.name === name)),
    }));
}

function sharesPanel(runs, groups) {
    const columns = runs.map((run, index) => ({
        title: run.label,
        value: ({inRuns}) => inRuns[index] && inRuns[index].share,
        show: (share, {inRuns}) => [formatPercent(share), inRuns[index] &&
            html('span.note', {}, ` / ${formatPercent(inRuns[index].quota_share)}`)],
    }));
    const names = {title: 'Group', value: group => group.name, show: (_, group) => keyed(group)};
    return panel('shares', 'Share of the farm / quota', table([names, ...columns], groups));
}

function waitsPanel(runs, groups) {
    const scale = waitScale(greatest(runs.map(run => run.all.waits.longest_s)));
    const rows = ({name, inRuns}) => [{heading: name}, ...inRuns.flatMap((group, index) =>
        group ? [waitRange({...group, name: runs[index].label})] : [])];
    const starved = ({inRuns}) => inRuns.some(group => group && group.starved);
    const ordered = [...groups].sort((a, b) => starved(b) - starved(a));
    return panel('group-waits', 'Waits by group', folded(ordered, Math.ceil(16 / runs.length),
        'group', some => rangeBars(some.flatMap(rows), scale)));
}

function comparison(runs) {
    const groups = groupsAcross(runs);
    const [{knobs = []}] = runs;
    return html('section.card.comparison', {},
        html('header', {}, html('h1', {}, `${runs.length} variants on the same workload`),
            knobs.length > 0 && html('p.note', {}, `Each is named by its ${formatList(knobs)}.`)),
        html('ul.findings', {}, comparisonFindings(runs).map(words => html('li', {}, words))),
        html('div.outcomes', {}, outcomeTable(runs)),
        timeBars(runs),
        localityBars(runs),
        overviews(runs),
        groups.length > 1 && [sharesPanel(runs, groups), waitsPanel(runs, groups)]);
}
