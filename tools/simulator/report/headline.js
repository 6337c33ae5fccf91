// headline.js: what happened, in words.
/* global html, tiles, shareBar, legend, formatCount, formatPercent, formatDuration, formatList,
   plural, farmParts, largestIdleCause, starvedOf, localityFinding */
/* exported headline */

const MOST_STARVED_TOLD = 4;

function verdict(run) {
    if (!run.all.arrived)
        return 'No jobs arrived';
    if (!run.all.started)
        return 'No job started';
    const starved = starvedOf(run).filter(({cohorts}) => cohorts.length)
        .map(({noun, cohorts}) => plural(cohorts.length, noun));
    const busy = `The farm was ${formatPercent(run.utilisation)} busy`;
    if (run.tooShortToStarve)
        return `${busy}, in a run too short for anything to starve`;
    return [`${busy}, and `, starved.length ?
        html('span.alarming', {}, `${formatList(starved)} starved`) : 'nothing starved'];
}

function jobsFinding({all, duration_s}) {
    const waiting = all.waiting_at_end ?
        `; ${formatCount(all.waiting_at_end)} still waited at the end` : '';
    return `In ${formatDuration(duration_s)}, ${plural(all.arrived, 'job')} arrived, ` +
        `${formatCount(all.started)} started and ${formatCount(all.completed)} finished${waiting}.`;
}

function starvationFindings({noun, cohorts}) {
    const worst = [...cohorts].sort((a, b) => b.drought_s - a.drought_s);
    const untold = worst.length - MOST_STARVED_TOLD;
    return [
        ...worst.slice(0, MOST_STARVED_TOLD).map(({name, drought_s, drought_from_s}) => [
            `The ${noun} `, html('bdi', {}, html('b.alarming', {}, name)),
            ` starved: for ${formatDuration(drought_s)}, from ${formatDuration(drought_from_s)} ` +
            'into the run, its jobs waited while it held under a tenth of its due.']),
        untold > 0 && `${plural(untold, `more ${noun}`)} starved; see the tables.`,
    ];
}

function idlenessFinding(run) {
    const cause = largestIdleCause(run);
    return cause && [`The largest cause of idleness, at ${formatPercent(cause.share)} of the farm,`,
        ' was “', html('b', {}, cause.name), `”: ${cause.meaning}.`];
}

// Only a group that was left with jobs waiting can be said to have fallen short.
function quotaFinding({groups}) {
    const ofQuota = group => group.share / group.quota_share;
    const ranked = groups.filter(group => group.arrived > 0 && group.quota_share > 0)
        .sort((a, b) => ofQuota(a) - ofQuota(b));
    const short = ranked.find(group => group.waiting_at_end > 0 && ofQuota(group) < 0.9);
    const over = ranked.reverse().find(group => ofQuota(group) > 1.1);
    const told = (group, side) => [`Furthest ${side} its quota was `,
        html('bdi', {}, html('b', {}, group.name)), `, with ${formatPercent(group.share)} ` +
        `of the farm against ${formatPercent(group.quota_share)}.`];
    return ranked.length > 1 ? [short && told(short, 'below'), over && told(over, 'above')] : [];
}

function evictionFinding({all}) {
    return all.evictions > 0 && [html('b', {}, plural(all.evictions, 'eviction')),
        ` lost ${formatPercent(all.lost_core_s / all.core_s)} of the busy time.`];
}

function misfitFinding({all, queues, shapes}) {
    const names = (queues.length ? queues : shapes).filter(cohort => cohort.misfits > 0)
        .map(cohort => `“${cohort.name}”`);
    return all.misfits > 0 && [html('b', {}, plural(all.misfits, 'job')), ' of ',
        html('bdi', {}, formatList(names, 4)), ' could fit no machine, and never ran.'];
}

function skippedFinding({skipped}) {
    const reasons = skipped.map(({reason, count}) => `${formatCount(count)} (${reason})`);
    return reasons.length > 0 && `Records that gave no job: ${formatList(reasons)}.`;
}

function headline(run) {
    const {all} = run;
    const parts = farmParts(run);
    const findings = [jobsFinding(run), ...starvedOf(run).flatMap(starvationFindings),
        ...quotaFinding(run), idlenessFinding(run), localityFinding(run), evictionFinding(run),
        misfitFinding(run), skippedFinding(run)];
    return html('section.card.headline', {},
        html('h1', {}, verdict(run)),
        html('ul.findings', {}, findings.filter(Boolean).map(words => html('li', {}, words))),
        tiles([
            ['Cores', formatCount(run.cores)],
            ['Jobs finished', formatCount(all.completed)],
            ['Median wait', formatDuration(all.waits.median_s)],
            ['95th percentile', formatDuration(all.waits.p95_s)],
            ['Longest wait', formatDuration(all.waits.longest_s)],
        ]),
        html('div.stack.close', {}, shareBar('The farm’s time', parts),
            legend(parts.filter(part => part.share > 0)
                .map(part => ({...part, name: `${part.name} ${formatPercent(part.share)}`})))));
}
