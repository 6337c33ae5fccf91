// format.js: figures as people say them, the same in every locale. One that is missing is a dash.
/* exported MINUTE, HOUR, DAY, DURATION_UNITS, formatCount, formatAmount, formatPercent,
   formatBytes, formatDuration, formatList, plural */

const MINUTE = 60;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const DURATION_UNITS = [[DAY, 'd'], [HOUR, 'h'], [MINUTE, 'min'], [1, 's']];
const MISSING = '–';
const WHOLE = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});

function formatCount(count) {
    return Number.isFinite(count) ? WHOLE.format(count) : MISSING;
}

// For a mean, whose fraction matters only while it is small.
function formatAmount(amount) {
    return amount > 0 && amount < 100 ? String(Number(amount.toPrecision(3))) : formatCount(amount);
}

// Says neither 0% nor 100% unless it is so.
function formatPercent(share) {
    if (!Number.isFinite(share))
        return MISSING;
    const roundingError = 1e-12;
    if (share > roundingError && share < 0.0005)
        return '<0.1%';
    if (share >= 0.9995 && share < 1 - roundingError)
        return '>99.9%';
    return `${(100 * share).toFixed(1)}%`;
}

// In powers of 1024, as sizes are everywhere in a pool.
function formatBytes(bytes) {
    const units = ['B', 'KB', 'MB', 'GB', 'TB', 'PB', 'EB'];
    const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
    return `${formatAmount(bytes / 1024 ** power)}\u00a0${units[power]}`;
}

// In its two largest units, as "3 h 20 min", with spaces that do not break.
function formatDuration(seconds) {
    if (!Number.isFinite(seconds))
        return MISSING;
    const whole = Math.round(seconds);
    const units = DURATION_UNITS.filter(([size]) => size < DAY || whole >= 2 * DAY);
    const first = units.findIndex(([size]) => whole >= size);
    if (first < 0)
        return '0\u00a0s';
    const [[largeSize, large], [smallSize, small] = []] = units.slice(first);
    const rest = Math.floor(whole % largeSize / smallSize);
    return [Math.floor(whole / largeSize), large, ...rest ? [rest, small] : []].join('\u00a0');
}

// "a, b and c", or past `most` items "a, b and 7 more".
function formatList(items, most = Infinity) {
    const shown = items.length > most ?
        [...items.slice(0, most - 1), `${formatCount(items.length - most + 1)} more`] : items;
    return [shown.slice(0, -1).join(', '), ...shown.slice(-1)].filter(Boolean).join(' and ');
}

function plural(count, noun) {
    return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}
