// share_bar.js: a whole, divided into its parts.
/* global html, percentOf, onHover, formatPercent */
/* exported shareBar */

// A part is a legend's key with a `share`, from 0 to 1.
function shareBar(title, parts) {
    const present = parts.filter(part => part.share > 0);
    const rows = present.map(part => ({...part, value: formatPercent(part.share)}));
    const label = rows.map(({name, value}) => `${name} ${value}`).join(', ');
    const pieces = present.map(({share, colour}) =>
        html('span', {style: {width: percentOf(share), background: colour}}));
    return onHover(html('div.share-bar', {role: 'img', 'aria-label': label}, pieces),
        () => ({title, rows}));
}
