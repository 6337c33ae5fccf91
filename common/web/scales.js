// scales.js: axes. A scale has `ticks`, each {value, label}, and `place`, which takes a value to
// a fraction of the axis.
/* global MINUTE, HOUR, DAY, DURATION_UNITS, formatAmount, formatDuration */
/* exported amountScale, elapsedScale, waitScale, sum, greatest */

function sum(numbers) {
    return numbers.reduce((total, number) => total + number, 0);
}

// Or 0, if that is more.
function greatest(numbers) {
    return numbers.reduce((most, number) => number > most ? number : most, 0);
}

// The least of 1, 2, 5, 10, 20... that is no less than `least`.
function roundStep(least) {
    const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
    return [1, 2, 5, 10].map(factor => factor * power).find(step => step >= least);
}

function evenScale(end, step, format) {
    const values = Array.from({length: Math.floor(end / step) + 1}, (_, index) => index * step);
    return {
        place: value => value / end,
        ticks: values.map(value => ({value, label: value ? format(value) : '0'})),
    };
}

function amountScale(most, tickCount) {
    const end = Math.max(most, 1);
    return evenScale(end, roundStep(end / tickCount), formatAmount);
}

function elapsedScale(seconds, tickCount) {
    const steps = [[1, 2, 5, 10, 30], [1, 2, 5, 10, 30].map(count => count * MINUTE),
        [1, 2, 3, 6, 12].map(count => count * HOUR)].flat();
    const least = seconds / tickCount;
    const step = steps.find(each => each >= least) || DAY * roundStep(least / DAY);
    const [size, unit] = DURATION_UNITS.find(([each]) => step >= each);
    return evenScale(seconds, step, value => `${value / size}\u00a0${unit}`);
}

// Logarithmic in the seconds plus one, which leaves a place for no wait at all.
function waitScale(longestSeconds) {
    const marks = [0, 10, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY];
    const end = marks.find(mark => mark >= Math.max(longestSeconds, MINUTE)) || longestSeconds;
    return {
        place: value => Math.log1p(value) / Math.log1p(end),
        ticks: marks.filter(mark => mark <= end)
            .map(value => ({value, label: value ? formatDuration(value) : '0'})),
    };
}
