// headline.js: what happened, in words.
/* global html, tiles, shareBar, legend, formatCount, formatPercent, formatDuration, formatList,
   plural, farmParts, largestIdleCause, starvedOf */
/* exported headline */

const MOST_STARVED_TOLD = 4;

function verdict(run) {
    if (!run.all.arrived)
        return 'No jobs arrived';
    if (!run.all.started)
        return 'No job started';
    const starved = starvedOf(run).filter(({cohorts}) => cohorts.length)
        .map(({noun, cohorts}) => plural(cohorts.length, noun));
    return [`The farm was ${formatPercent(run.utilisation)} busy, and `, starved.length ?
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
            ` starved: it was owed a start and had none for ${formatDuration(drought_s)}, ` +
            `from ${formatDuration(drought_from_s)} into the run.`]),
        untold > 0 && `${plural(untold, `more ${noun}`)} starved; see the tables.`,
    ];
}

function idlenessFinding(run) {
    const cause = largestIdleCause(run);
    return cause && [`The largest cause of idleness, at ${formatPercent(cause.share)} of the farm,`,
        ' was “', html('b', {}, cause.name), `”: ${cause.meaning}.`];
}

function misfitFinding({all}) {
    return all.misfits > 0 &&
        [html('b', {}, plural(all.misfits, 'job')), ' could fit no machine, and never ran.'];
}

function skippedFinding({skipped}) {
    const reasons = skipped.map(({reason, count}) => `${formatCount(count)} (${reason})`);
    return reasons.length > 0 && `Records that gave no job: ${formatList(reasons)}.`;
}

function headline(run) {
    const {all} = run;
    const parts = farmParts(run);
    const findings = [jobsFinding(run), ...starvedOf(run).flatMap(starvationFindings),
        idlenessFinding(run), misfitFinding(run), skippedFinding(run)];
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
