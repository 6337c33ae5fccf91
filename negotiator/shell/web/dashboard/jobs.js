// jobs.js: why jobs wait or are held, and how near their data they start.
/* global html, card, table, folded, shareBar, keyed, sum, plural, formatCount,
   formatPercent, formatBytes, formatDuration, LEVEL_KEYS, MIB, MOST_ROWS, named, nothing */
/* exported waitingCard, heldCard, localityCard */

// Waiting does not help these.
const HOPELESS = ['too_large', 'requirements', 'beyond_quota', 'beyond_limit'];

const HOLD_MEANINGS = {
    by_request: 'somebody asked for it',
    job_policy: 'the job’s own policy',
    system_policy: 'the site’s policy',
    machine_policy: 'a machine’s policy',
    cannot_start: 'it could not be started',
    input: 'its input could not be read',
    output: 'its output could not be written',
    memory: 'it ran out of memory',
    duration: 'it ran for too long',
    costly: 'its expressions are too costly',
    other: 'another reason',
};

function shapeText({cores, memory_mib, gpus}) {
    return [plural(cores, 'core'), formatBytes(memory_mib * MIB), gpus && plural(gpus, 'GPU')]
        .filter(Boolean).join(', ');
}

function waitingKind(kind, now) {
    const isHopeless = kind.reasons.some(reason => HOPELESS.includes(reason));
    const age = formatDuration(Math.max(now - kind.submitted, 0));
    return html('li', {},
        html('div.who', {},
            html('p', {}, html('b', {}, plural(kind.jobs, 'job')), ' of ',
                html('bdi', {}, kind.submitter)),
            html('p.note', {}, `${shapeText(kind)}; submitted ${age} ago`)),
        html('div.why', {},
            html('p.summary', {}, `Job ${kind.job} ${kind.summary}. `,
                isHopeless && html('span.badge', {}, 'cannot start')),
            kind.details.map(line => html('p.note', {}, line))));
}

function waitingCard({pool, waiting}) {
    const draw = some => html('ul.kinds', {}, some.map(kind => waitingKind(kind, pool.time)));
    const unexamined = pool.waiting_jobs.unexamined;
    return card('waiting wide', 'Waiting jobs',
        ['Jobs that match alike are taken together. ', html('code', {}, 'croft why JOB'),
            ' says what would start it.'],
        waiting.length > 0 && folded(waiting, MOST_ROWS, 'kind', draw),
        unexamined > 0 && html('p.note', {}, `Not examined: ${plural(unexamined, 'job')}.`),
        !waiting.length && !unexamined && nothing('No job is waiting.'));
}

function heldCard({held}) {
    const draw = some => table([
        {title: 'Owner', value: row => row.owner, show: named},
        {title: 'Because', value: row => HOLD_MEANINGS[row.reason], kind: 'words'},
        {title: 'Such as', value: row => row.job},
        {title: 'Jobs', value: row => row.jobs, show: formatCount},
    ], some);
    return card('held', 'Held jobs', [html('code', {}, 'croft why JOB'), ' has the whole reason.'],
        held.length ? folded([...held].sort((a, b) => b.jobs - a.jobs), MOST_ROWS, 'row', draw) :
            nothing('No job is held.'));
}

function levelParts(hours, prefix) {
    const total = (field, level) => sum(hours.map(hour => hour[prefix + field][level]));
    const starts = sum(LEVEL_KEYS.map(({level}) => total('starts', level)));
    return LEVEL_KEYS.map(key => ({
        ...key,
        starts: total('starts', key.level),
        bytes: total('bytes', key.level),
        share: total('starts', key.level) / starts,
    }));
}

function localityCard({locality}) {
    const parts = levelParts(locality, '');
    const bar = (name, some) => html('div.side', {}, named(name), shareBar(name, some));
    return card('locality', 'Data locality', 'Where jobs’ data was at their start, over 24 hours.',
        locality.length ? [
            html('div.stack.close', {}, bar('Steered', parts),
                bar('By chance', levelParts(locality, 'unsteered_'))),
            table([
                {title: 'Data', value: part => part.name, show: (_, part) => keyed(part)},
                {title: 'Starts', value: part => part.starts, show: formatCount},
                {title: 'Share', value: part => part.share, show: formatPercent},
                {title: 'Read', value: part => part.bytes, show: formatBytes},
            ], parts),
        ] : nothing('No job with data has started.'));
}
